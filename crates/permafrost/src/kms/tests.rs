//! What needs no service. `cargo xtask interop cloud` has the rest.

use std::sync::atomic::{AtomicUsize, Ordering};

use permafrost_model::ErrorKind;
use proptest::prelude::*;

use super::*;

const ID: &str = "1234abcd-12ab-34cd-56ef-1234567890ab";
const GOOGLE: &str = "projects/p/locations/global/keyRings/r/cryptoKeys/k";

fn arn(resource: &str) -> String {
    format!("arn:aws:kms:eu-north-1:111122223333:{resource}")
}

#[test]
fn a_key_goes_by_any_of_its_names() {
    let names = [ID.into(), "alias/a/b".into(), arn("alias/a"), arn(&format!("key/mrk-{}", "0".repeat(32)))];
    for name in names {
        assert_eq!(provider(&format!("aws-kms://{name}")).unwrap().name(), "aws-kms");
    }
    assert_eq!(provider(&arn("alias/a")).unwrap().name(), "aws-kms");
    assert_eq!(provider(GOOGLE).unwrap().key_id(), provider(&format!("gcp-kms://{GOOGLE}")).unwrap().key_id());
}

#[test]
fn a_uri_cannot_steer_a_call_and_is_not_echoed() {
    let uris = [
        "https://secret".into(),
        "aws-kms://".into(),
        format!("aws-kms://secret{}", "0".repeat(58)),
        "arn:aws:kms:secret.example/:111122223333:alias/a".into(),
        "arn:aws:kms::111122223333:alias/secret".into(),
        "arn:aws:s3:eu-north-1:111122223333:alias/secret".into(),
        format!("{GOOGLE}/cryptoKeyVersions/1"),
        format!("{GOOGLE}:decrypt?secret"),
        GOOGLE.replace("/p/", "/../"),
    ];
    for uri in uris {
        let error = provider(&uri).err().expect(&uri);
        assert_eq!((error.kind(), error.to_string().contains("secret")), (ErrorKind::Usage, false), "{uri}");
    }
}

#[test]
fn only_a_full_name_rules_a_key_out() {
    let (ours, other) = (arn(&format!("key/{ID}")), arn(&format!("key/{}", ID.replace('a', "f"))));
    let rules_out = |key: &str, recorded: &str| aws::Api::parse(key).unwrap().rules_out(recorded);
    assert!(rules_out(ID, &other) && rules_out(&ours, &other));
    assert!(!rules_out(&ours, &ours.replace("north", "west")) && !rules_out("alias/a", &other));
    assert!(!rules_out(ID, "66687aadf862bd77"));
    let google = google::Api::parse(GOOGLE).unwrap();
    assert!(google.rules_out(&format!("{GOOGLE}2")) && !google.rules_out(&GOOGLE.replace("/p/", "/42/")));
}

#[test]
fn the_checksum_is_castagnolis() {
    assert_eq!(google::crc32c(b"123456789"), 0xE306_9283_u32.to_string());
}

/// Opens what begins with 1, and counts its calls.
#[derive(Default)]
struct Counting(AtomicUsize);

impl KeyService for Counting {
    const NAME: &str = "test-kms";

    fn key(&self) -> &str {
        "ours"
    }

    fn rules_out(&self, recorded: &str) -> bool {
        recorded == "ruled out"
    }

    fn generate(&self) -> Result<(Key, Vec<u8>, String)> {
        Ok((Key::from_bytes([7; 32]), vec![1], "ours".into()))
    }

    fn decrypt(&self, wrapped: &[u8]) -> Result<Key> {
        self.0.fetch_add(1, Ordering::Relaxed);
        let refused = KmsError::Refused { refusal: Refusal::OtherKey, code: String::new() };
        if wrapped[0] == 1 { Ok(Key::from_bytes([7; 32])) } else { Err(refused.into()) }
    }
}

#[test]
fn the_service_is_called_only_where_it_must_be() {
    let provider = Provider::new(Counting::default());
    let ours = provider.make_data_key().unwrap().envelope;
    let opens = |key_id: &str, wrapped: Vec<u8>| {
        provider.unwrap(&Envelope { key_id: key_id.into(), wrapped, ..ours.clone() }).map(|key| key.is_some()).ok()
    };
    assert_eq!([opens("ours", vec![1]), opens("an alias", vec![1])], [Some(true); 2]);
    assert_eq!([opens("ruled out", vec![1]), opens("ours", vec![]), opens("ours", vec![1; 6145])], [Some(false); 3]);
    assert_eq!(provider.service.0.load(Ordering::Relaxed), 1);
    assert_eq!([opens("an alias", vec![2]), opens("ours", vec![2])], [Some(false), None]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn an_accepted_name_has_nothing_that_a_url_gives_meaning(at: prop::sample::Index, text in "[ -~é\n]{1,2}") {
        for mut uri in [arn("alias/a"), GOOGLE.into()] {
            uri.insert_str(at.index(uri.len()), &text);
            prop_assert!(provider(&uri).is_err() || is_word(&uri, 100, "-_.:/"));
        }
    }
}
