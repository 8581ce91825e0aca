//! Header and trailer records.

use super::{measures, verify};
use crate::support::Sandbox;

const DELIMITED: &str =
    "feed --header 'HDR,{_},{count+2}' --trailer 'TRL,{count},{sum(amount)}' --read names=id,amount";
const FIXED: &str =
    "feed --read layout=_:1,id:4,amount:6.2 --header 'H{_}' --trailer 'T{count:4}{sum(amount):8.2}{hash(id):4}{_:3}'";

fn with_feed(feed: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("feed", feed);
    sandbox
}

#[test]
fn a_delimited_feed_is_held_to_its_header_and_trailer() {
    for (feed, wanted) in [
        ("HDR,2024-03-31,4\n1,1000.50\n2,-0.25\nTRL,2,1000.25\n", "Pass"),
        ("\u{feff}HDR,x,004\r\n1,1000.5\r\n\r\n2,-.25\r\nTRL,0002,\"1,000.250\"\r\n\r\n\x1a", "Pass"),
        ("HDR,x,4\n1,1000.50\n2,-0.52\nTRL,2,1000.25", "Fail, Altered feed trailer sum of amount"),
        ("HDR,x,4\n1,1000.25\n2,oops\nTRL,2,1000.25\n", "Fail, Altered feed trailer sum of amount"),
        ("HDR,x,4\n1,1000.25\nTRL,2,1000.25\n", "Fail, Altered feed header count+trailer count"),
        ("HDR,x,4\n1,1000.50\n2,-0.2", "Fail, Altered feed trailer"),
        ("1,1000.50\n2,-0.25\nTRL,2,1000.25\n", "Fail, Altered feed header"),
        ("HDR,x,4\n1,1000.50\n2,-0.25\nTRL,two,\n", "Fail, Altered feed trailer count+trailer sum of amount"),
        ("HDR,x,4\n1,1000.50\n2,-0.25,9\nTRL,2,1000.25\n", "Error"),
        ("", "Fail, Altered feed header+trailer"),
    ] {
        assert_eq!(verify(&with_feed(feed), DELIMITED), wanted, "{feed}");
    }
}

#[test]
fn a_feed_without_rows_passes_only_when_allowed() {
    let sandbox = with_feed("HDR,x,2\nTRL,0,0.00\n");
    assert_eq!(verify(&sandbox, DELIMITED), "Fail");
    assert_eq!(verify(&sandbox, &format!("{DELIMITED} --allow-empty")), "Pass");
}

#[test]
fn a_fixed_width_feed_has_implied_decimals_punched_signs_and_hash_totals() {
    let sandbox = with_feed("H20240331\nD9000000150\nD200100037N\nT00020000022N1001\n");
    let report = sandbox.run(&format!("tieout manifest verify {FIXED} --format json")).json();
    assert_eq!(measures(&report), ["2/2", "-2.25/-2.25", "1001/1001"]);
    sandbox.write("feed", "H20240331\nD9000000150\nD200200037N\nT0002000002251001   \n");
    assert_eq!(verify(&sandbox, FIXED), "Fail, Altered feed trailer sum of amount+trailer sum of id");
}

#[test]
fn a_total_is_spelled_as_the_body_is_and_hidden_by_a_mask() {
    let sandbox = with_feed("id;pay\n1;7.700,5\n2;70,5\nEND;7.771\n");
    let command = "tieout manifest verify feed --trailer 'END;{sum(pay)}' --format json";
    assert_eq!(measures(&sandbox.run(command).json()), ["7771/7771"]);
    assert_eq!(measures(&sandbox.run(&format!("{command} --mask pay")).json()), ["[masked]/[masked]"]);
}

#[test]
fn a_record_that_is_described_wrongly_is_an_error() {
    let sandbox = with_feed("id\n1\nT1\n");
    assert_eq!(verify(&sandbox, "feed --trailer 'T{count}'"), "Pass");
    for trailer in ["T{cuont}", "T{count", "T{_}", "T{_}{count}", "T{hash(id)}", "T{count:0}", "T{sum(di)}", ""] {
        assert_eq!(verify(&sandbox, &format!("feed --trailer '{trailer}'")), "Error", "{trailer}");
    }
}
