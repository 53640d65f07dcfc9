//! Reading files as people save them.

use std::io::Read;

use mindrail_plan::{MAX_FILE_BYTES, parse_policy};

use crate::*;

const FULL: &str = r#"[goal]
key = "g"
title = "Göal"
objective = """
One
Two"""

[[task]]
key = "a"
title = "A 👩‍🔧"
objective = '''
First
Second\r\n'''
acceptance_criteria = ["x", "y"]
capabilities = ["rust"]
priority = 0

[[task]]
key = "b"
title = "B"
needs = ["a"]
"#;

fn content(plan: Result<Plan, Mistake>) -> serde_json::Value {
    let plan = plan.unwrap();
    json!({ "goal": plan.goal(), "tasks": plan.tasks() })
}

#[test]
fn every_field_is_read_and_the_title_stands_in_for_missing_ones() {
    let expected = json!({
        "goal": { "key": "g", "title": "Göal", "objective": "One\nTwo", "successCriteria": ["Göal"] },
        "tasks": [
            {
                "key": "a", "title": "A 👩‍🔧", "objective": "First\nSecond\\r\\n", "priority": 0,
                "acceptanceCriteria": ["x", "y"], "requiredCapabilities": ["rust"],
                "dependencyTaskIds": [], "dependencyKeys": [],
            },
            {
                "key": "b", "title": "B", "objective": "B", "priority": 2,
                "acceptanceCriteria": ["B"], "requiredCapabilities": [],
                "dependencyTaskIds": [], "dependencyKeys": ["a"],
            },
        ],
    });
    assert_eq!(content(parse("plan.toml", FULL)), expected);
}

#[test]
fn other_spellings_of_a_file_give_the_same_plan() {
    let windows = FULL.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let json = serde_json::to_string_pretty(&FULL.parse::<toml::Table>().unwrap()).unwrap();
    let forms: [(&str, Vec<u8>); 7] = [
        ("crlf.toml", windows.into()),
        ("le.toml", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("be.toml", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("marked.toml", marked.into()),
        ("bare.toml", FULL.replace("[goal]\n", "").into()),
        ("marked.json", format!("\u{feff}{}", json.replace('\n', "\r\n")).into()),
        ("<stdin>", json.into()),
    ];
    for (name, bytes) in forms {
        assert_eq!(content(parse(name, bytes)), content(parse("plan.toml", FULL)), "{name}");
    }
}

#[test]
fn a_mistake_gets_its_file_line_and_cause() {
    let cases = [
        ("title = \"B\"", "titel = \"B\"", "20: unknown field `titel`, expected one of `key`"),
        ("title = \"B\"\n", "", "18: task: missing field `title`"),
        ("title = \"B\"", "title = \"B", "20: not valid TOML (invalid basic string"),
        ("title = \"B\"", "title = \"B\"\ntitle = \"C\"", "21: not valid TOML (duplicate key"),
        ("key = \"b\"", "key = \"a\"", "19: key: `a` is already the key of the task on line 9"),
        ("key = \"b\"", "key = \"b c\"", "19: key: must be 1-128 characters"),
        ("priority = 0", "priority = 5", "16: priority: invalid value: integer `5`"),
        ("priority = 0", "needs = [\"b\"]", "16: needs: these tasks form a cycle: a -> b -> a"),
        ("[\"a\"]", "[\"b\"]", "21: needs: these tasks form a cycle: b -> b"),
        ("[\"a\"]", "[\"a\", \"a\"]", "21: needs: must not list a twice"),
        ("[\"a\"]", "\"a\"", "21: needs: invalid type: string \"a\", expected an array"),
        (
            "[\"a\"]",
            "[\n\"a\",\n\"aa\",\n]",
            "23: needs: no task has the key `aa` (did you mean `a`?)",
        ),
        ("[\"rust\"]", "[\"Rust\"]", "15: capabilities: must be 1-128 characters"),
        ("[\"x\", \"y\"]", "[]", "14: acceptance_criteria: must hold 1-32 items"),
        ("[goal]", "title = 'T'\n[goal]", "2: some of the goal's fields stand above [goal]"),
        ("[goal]\nkey = \"g\"", "", "1: a plan starts with a [goal]"),
    ];
    for (right, wrong, expected) in cases {
        for line_end in ["\n", "\r\n"] {
            let text = FULL.replace(right, wrong).replace('\n', line_end);
            let mistake = parse("p.toml", text).and_then(|plan| plan.compare(None)).unwrap_err();
            assert!(mistake.to_string().starts_with(&format!("p.toml:{expected}")), "{mistake}");
        }
    }
}

#[test]
fn a_mistake_in_json_gets_its_line_too() {
    let file = |task: &str| {
        let goal = r#""goal": {"key": "g", "title": "G"}"#;
        format!("{{{goal},\n\"task\": [{{\"key\": \"a\", \"title\": \"A\"}},\n{task}\n]}}")
    };
    let cases = [
        (file(r#"{"key": "b", "title": ""}"#), "3: title: must be 1-160 characters, not 0"),
        (
            file(r#"{"key": "a", "title": "B"}"#),
            "3: key: `a` is already the key of the task on line 2",
        ),
        (
            file(r#"{"key": "b", "title": "B", "needs": ["z"]}"#),
            "3: needs: no task has the key `z`",
        ),
        (file(r#"{"key": "b", "title": "B",}"#), "3: task: not valid JSON (trailing comma)"),
        ("// plan\n{}".into(), "1: not valid JSON (expected value): \"// plan\""),
    ];
    for (text, expected) in cases {
        let mistake = parse("p.json", text).and_then(|plan| plan.compare(None)).unwrap_err();
        assert!(mistake.to_string().starts_with(&format!("p.json:{expected}")), "{mistake}");
    }
}

#[test]
fn a_character_that_cannot_be_seen_is_shown() {
    let mistake = parse("p.toml", "[goal]\nkey\u{a0}= 'g'").unwrap_err();
    assert!(mistake.cause.ends_with(r#""key\u{a0}= 'g'""#), "{mistake}");
}

#[test]
fn text_in_another_encoding_is_refused_rather_than_guessed() {
    let unmarked: Vec<u8> = GOAL.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, line) in [(&b"[goal]\nkey = 'g'\ntitle = 'G\xf6al'"[..], 3), (&unmarked, 1)] {
        let expected = format!("p.toml:{line}: this is not UTF-8 text; save the file as UTF-8");
        assert_eq!(parse("p.toml", bytes).unwrap_err().to_string(), expected);
    }
}

#[test]
fn reading_stops_at_the_size_limit() {
    let mut endless = std::io::repeat(b'#').take(MAX_FILE_BYTES * 2);
    let mistake = Document::decode("p.toml", &mut endless).unwrap_err();
    assert_eq!(mistake.to_string(), "p.toml: is larger than 32 MiB");
    assert_eq!(endless.limit(), MAX_FILE_BYTES - 1);
}

#[test]
fn deep_nesting_and_long_text_get_a_short_answer() {
    let (deep, long) = ("[".repeat(50_000), "x".repeat(50_000));
    for text in [format!("task = {deep}"), format!("{{\"task\": {deep}"), format!("{long} = 1")] {
        assert!(parse("p", text).unwrap_err().cause.chars().count() <= 501);
    }
}

#[test]
fn a_policy_reads_the_same_from_toml_and_from_the_protocols_json() {
    let read = |text: &str| parse_policy(&Document::decode("p", text.as_bytes())?);
    let expected = json!({ "defaultOutcome": "DENY", "rules": [{
        "permission": "a.*", "resourceType": "file", "resourceId": "src/*", "outcome": "ALLOW",
        "reasonCode": "ok",
    }] });
    let toml = "default_outcome = 'DENY'\r\n[[rule]]\r\npermission = 'a.*'\r\nresource_type = 'file'\r\n\
                resource_id = 'src/*'\r\noutcome = 'ALLOW'\r\nreason_code = 'ok'";
    assert_eq!(json!(read(toml).unwrap()), expected);
    assert_eq!(json!(read(&expected.to_string()).unwrap()), expected);

    // Either slip would otherwise allow more than was meant.
    assert_eq!(read("").unwrap_err().to_string(), "p:1: missing field `default_outcome`");
    let misspelt = read(&toml.replace("resource_id", "resource")).unwrap_err();
    assert!(misspelt.to_string().starts_with("p:5: unknown field `resource`"), "{misspelt}");
}
