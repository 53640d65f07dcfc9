//! The form of each value.

use std::{str::FromStr, time::Duration};

use mindrail_protocol::*;

#[track_caller]
fn assert_form<T: FromStr + ToString>(good: &[&str], bad: &[&str]) {
    for text in good {
        assert_eq!(text.parse::<T>().ok().map(|it| it.to_string()).as_deref(), Some(*text));
    }
    for text in bad {
        assert!(text.parse::<T>().is_err(), "{text:?} was accepted");
    }
}

#[test]
fn an_id_is_ascii_and_starts_with_a_letter_or_digit() {
    assert_form::<Id>(
        &["a", "7", "Task-42", "a.b_c:d-", &"x".repeat(128)],
        &["", "-a", ".a", ":a", "_a", "a b", "a/b", "é", "a\n", "a\0", &"x".repeat(129)],
    );
}

#[test]
fn a_name_is_lower_case_runs_joined_by_single_marks() {
    assert_form::<Name>(
        &["a", "9", "repository.write", "a_b-c.d", &"x".repeat(128)],
        &["", "A", "a..b", "a.-b", ".a", "a.", "a:b", "a*", "a b", "a\n", &"x".repeat(129)],
    );
}

#[test]
fn a_name_glob_is_a_name_with_stars() {
    assert_form::<NameGlob>(&["*", "repo.*", "*.write", "a*b"], &["", "repo.", "a?", "A*", "[a]"]);
}

#[test]
fn a_digest_is_64_lower_case_hex_digits() {
    let bad = ["a".repeat(63), "a".repeat(65), "A".repeat(64), "g".repeat(64)];
    assert_form::<Sha256>(&[&"0f".repeat(32)], &bad.each_ref().map(String::as_str));
    assert_eq!(Sha256::from([0xab; 32]).as_str(), "ab".repeat(32));
}

#[test]
fn text_counts_scalar_values_and_is_kept_as_it_came() {
    assert_form::<Text<3>>(
        &["abc", "🦀🦀🦀", " \r\n", "e\u{301}", "\u{feff}a"],
        &["", "abcd", "🦀🦀🦀🦀", "e\u{301}e\u{301}", "a\0"],
    );
}

#[test]
fn a_programs_text_is_clipped_to_fit() {
    for (text, clipped) in [("ab", "ab"), ("🦀🦀🦀🦀", "🦀🦀🦀"), ("a\0", "a\u{fffd}"), ("", "-")]
    {
        assert_eq!(Text::<3>::clipped(text).as_str(), clipped);
    }
}

#[test]
fn a_time_is_rfc_3339_in_utc() {
    assert_form::<Time>(
        &["2027-01-02T15:04:05.678Z", "1970-01-01T00:00:00.000Z"],
        &[
            "2027-01-02T15:04:05+00:00",
            "2027-01-02T15:04:05",
            "2027-01-02 15:04:05Z",
            "2027-01-02T15:04Z",
            "20270102T150405Z",
            "2027-01-02T15:04:05,5Z",
            "2027-02-30T00:00:00Z",
            "2027-01-02T15:04:60Z",
            "1969-12-31T23:59:59Z",
        ],
    );
    for (given, kept) in [
        ("2027-01-02T15:04:05Z", "2027-01-02T15:04:05.000Z"),
        ("2027-01-02T15:04:05.123999999Z", "2027-01-02T15:04:05.123Z"),
        ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59.000Z"),
    ] {
        assert_eq!(given.parse::<Time>().unwrap().to_string(), kept);
    }
}

#[test]
fn time_saturates_at_an_instant_that_can_be_read_back() {
    let last = Time::from_millis(1) + Duration::MAX;
    assert_eq!(last.to_string().parse(), Ok(last));
    assert_eq!(Time::from_millis(5).since(last), Duration::ZERO);
}

#[test]
fn a_whole_number_may_be_written_with_a_zero_fraction() {
    let read = |json| serde_json::from_str::<Priority>(json).ok().map(Priority::get);
    assert_eq!(["3", "3.0", "3e0"].map(read), [Some(3); 3]);
    assert_eq!(["2.5", "-1", "-1.0", "5.0", "1e30", "\"3\"", "true"].map(read), [None; 7]);
}

#[test]
fn a_set_keeps_its_order_and_names_a_repeat() {
    let read = serde_json::from_str::<Capabilities>;
    assert_eq!(serde_json::to_string(&read(r#"["b","a"]"#).unwrap()).unwrap(), r#"["b","a"]"#);
    let refusal = read(r#"["a","b","a"]"#).unwrap_err().to_string();
    assert!(refusal.starts_with("must not list a twice"), "{refusal}");
}

#[test]
fn a_numbered_id_gives_its_numbers_back() {
    let id = LeaseId::numbered([42, 7]);
    assert_eq!(id.as_str(), "lease-42-7");
    assert_eq!([0, 1, 2].map(|at| id.number(at)), [Some(42), Some(7), None]);
    assert_eq!(LeaseId::from_static("task-42").number(0), None);
    assert!(CheckpointId::numbered([u64::MAX; 4]).as_str().parse::<Id>().is_ok());
}
