//! What the program `wasm-bindgen` does, in the version of our lock file and at a fraction of its build time.

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [module, folder] = &Vec::from_iter(std::env::args_os().skip(1))[..] else {
        return Err("give a module, and the folder for its bindings".into());
    };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name("reader").web(true)?.typescript(true);
    Ok(bindgen.omit_default_module_path(true).remove_name_section(true).generate(folder)?)
}
