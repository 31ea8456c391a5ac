//! Bytes that were sealed with Python's `cryptography`, following `docs/format-2.md`. Every release must open them.

use permafrost_crypto::{Keyring, Password, Slot};

const KEY_SLOT: &str = "\
    01eb891b770b366396b3baac216ece5a4c05006c6f63616c1000373263643665383432326334303766620000621729a030dd948e27a7\
    3b58000ac83d7f0dbc62e06b4cc6296a0c73f884e7c7ef40f79568c5ec8ff410a2e09f283cdb6394a17d72d0ca743094bd93";
const PASSWORD_SLOT: &str = "\
    02158164a074b2a9c2c9ee1be8d7ef2d05400000000200000002000000ce53f608c2417da8ad2e55b62b03ad6f3ac4f0d6fc207c406b\
    2b2017a20b7a8d3665056b6c08a963b326732c2656a6527ae6f7eb4802eb4f40a89efe";
const RECIPIENT_SLOT: &str = "\
    03ce8d3ad1ccb633ec7b70c17814a5c76ecd029685050d344745ba05870e587d598ef2391a786ab2a047e8b053e0c7a7ee2a8430a25d\
    3d21df378e5262a1cab152b22a802d32f311986812a98775b88410464f74532f5def6e521b2fd7e2266e53609bb905ec0ab5f77283ad\
    c2854c52ee622bfdc7478a674f216c13e5";
const HEADER_TAG: &str = "64cf9827c000aeb8383c02e150f827184dad8d11b9dc9f6a817d58cc7fde6403";
const PAYLOAD: &str = "\
    5b986413ad13eb3e9f41885dda176eab06c6413a3831aebd5cf951bfcb8775fe7391b450b27665c4ead355135858abef";
const BLOCK_3: &str = "19d4873f3832a444fd93c491e398e7759c4d3c9a9a8e4f4f0d36fa05b74fae0eab";

#[test]
fn each_slot_gives_the_key_that_opens_the_header_the_frame_and_its_block() {
    let bytes = |digits| hex::decode(digits).unwrap();
    let mut keys = Keyring::default();
    keys.add_key_text(&"01".repeat(32)).unwrap();
    keys.add_password(Password::new("tundra").unwrap());
    keys.add_key_text(&format!("pfi1-{}", "02".repeat(32))).unwrap();
    for slot in [KEY_SLOT, PASSWORD_SLOT, RECIPIENT_SLOT] {
        let key = keys.unlock(&[Slot::from_bytes(bytes(slot))]).unwrap();
        key.verify(b"header", &bytes(HEADER_TAG)).unwrap();
        let (frame, payload) = key.open_frame(b'C', &bytes(PAYLOAD)).unwrap();
        assert_eq!((payload, frame.open_block(3, &bytes(BLOCK_3)).unwrap()), (b"head".to_vec(), b"block".to_vec()));
    }
}
