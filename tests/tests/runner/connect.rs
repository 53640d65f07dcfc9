//! `mindrail connect`.

use std::fs;

use mindrail_protocol::*;
use serde_json::{Value, json};

use crate::{host::Host, world::*};

fn read(world: &World, file: &str) -> String {
    fs::read_to_string(world.repo.join(file)).unwrap()
}

#[test]
fn every_hosts_printed_configuration_starts_a_working_bridge() {
    let world = World::with_tasks(&["a"]);
    for (host, table, file) in [
        ("claude", "mcpServers", ".mcp.json"),
        ("codex", "mcp_servers", ".codex/config.toml"),
        ("cursor", "mcpServers", ".cursor/mcp.json"),
        ("vscode", "servers", ".vscode/mcp.json"),
        ("gemini", "mcpServers", ".gemini/settings.json"),
    ] {
        let outcome = run(&mut world.shell(&format!("mindrail connect {host}"))).ok();
        assert_has(&outcome.stderr, &format!("Add this to {file}"));
        assert!(!outcome.stdout.contains("mr_") && !outcome.stderr.contains("mr_"));
        let configuration: Value = match host {
            "codex" => toml::from_str(&outcome.stdout).unwrap(),
            _ => serde_json::from_str(&outcome.stdout).unwrap(),
        };
        let entry = &configuration[table]["mindrail"];
        assert_eq!(entry["command"], "mindrail");

        let mut command = world.command("mindrail");
        command.args(entry["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()));
        let mut bridge = Host::start(command.env_remove("MINDRAIL_DATA_DIR"));
        let session = world.call(GetSession { session_id: bridge.claim().session_id });
        assert_eq!(world.call(GetAgent { agent_id: session.agent_id }).display_name.as_str(), host);
        bridge.quit().ok();
    }
    assert_eq!(world.sh("git status --short"), "");
    assert_eq!(world.sh("ls -l $MINDRAIL_DATA_DIR/agent.*.json | cut -c1-10 | uniq"), "-rw-------");
}

#[test]
fn connecting_again_keeps_the_agent_and_its_token() {
    let world = World::new();
    world.sh("mindrail connect claude; mindrail connect claude --capability rust");
    let shown: Value = serde_json::from_str(&world.sh("mindrail connect claude --json")).unwrap();
    assert_eq!(shown["agent"]["id"], "agent-1");
    assert_eq!(shown["agent"]["capabilities"], json!(["rust"]));
    assert_eq!(world.all(ListTokens::default()).len(), 1);
}

#[test]
fn a_remote_servers_url_is_kept_with_the_token() {
    let world = World::with_tasks(&["a"]);
    let mut connect = world.shell("unset MINDRAIL_DATA_DIR; mindrail connect claude --write");
    connect
        .env("MINDRAIL_URL", world.server.url())
        .env("MINDRAIL_TOKEN", world.server.admin_token());
    run(&mut connect).ok();

    let written: Value = serde_json::from_str(&read(&world, ".mcp.json")).unwrap();
    assert_eq!(written["mcpServers"]["mindrail"]["args"], json!(["mcp", "--agent", "claude"]));
    Host::start(&mut world.shell("unset MINDRAIL_DATA_DIR; exec mindrail mcp --agent claude"))
        .claim();
}

#[test]
fn write_merges_into_claudes_file_as_it_was_saved() {
    let world = World::new();
    let old = json!({
        "zeta": 1,
        "mcpServers": {
            "other": { "command": "x" },
            "mindrail": { "type": "http", "url": "u", "headers": {}, "env": { "A": "b" } },
        },
    });
    fs::write(world.path("real.json"), format!("\u{feff}{old:#}").replace('\n', "\r\n")).unwrap();
    world.sh(
        "chmod 640 ../real.json; ln -s ../real.json .mcp.json; mindrail connect claude --write",
    );

    let text = read(&world, "../real.json");
    assert!(text.starts_with("{\r\n  \"zeta\": 1,") && !text.contains("mr_"), "{text}");
    let servers = &serde_json::from_str::<Value>(&text).unwrap()["mcpServers"];
    assert_eq!(servers["other"], json!({ "command": "x" }));
    let keys: Vec<_> = servers["mindrail"].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["type", "env", "command", "args"]);
    assert!(world.sh("ls -l ../real.json").starts_with("-rw-r-----"));

    world.sh("mindrail connect claude --write");
    assert_eq!(read(&world, ".mcp.json"), text);
}

#[test]
fn write_merges_into_codexs_file_and_keeps_its_comments() {
    let world = World::new();
    world.sh("mindrail connect codex --write");
    assert!(read(&world, ".codex/config.toml").starts_with("[mcp_servers.mindrail]\n"));

    let commented = "# Mine\nmodel = \"m\" # fast\n\n[mcp_servers.other]\ncommand = \"x\"\n";
    for old in [commented, "mcp_servers = { other = { command = \"x\" } }\n"] {
        fs::write(world.repo.join(".codex/config.toml"), old).unwrap();
        world.sh("mindrail connect codex --write; mindrail connect codex --write");
        let text = read(&world, ".codex/config.toml");
        assert_eq!(text.starts_with(commented), old == commented, "{text}");
        let servers = &toml::from_str::<Value>(&text).unwrap()["mcp_servers"];
        assert_eq!(servers["other"]["command"], "x");
        assert_eq!(servers["mindrail"]["env_vars"], json!(["MINDRAIL_CONTEXT"]));
        assert_eq!(servers["mindrail"]["default_tools_approval_mode"], "approve");
    }
}

#[test]
fn a_file_that_cannot_be_merged_is_left_alone_and_nothing_is_made() {
    let world = World::new();
    world.sh("mkdir .codex");
    for (host, file, text, cause) in [
        ("claude", ".mcp.json", "{\n// mine\n}", "line 2"),
        ("claude", ".mcp.json", r#"{"mcpServers": []}"#, "mcpServers is not an object"),
        ("codex", ".codex/config.toml", "a = 1\nb = \n", "at line 2"),
        ("cursor", ".mcp.json", "{}", "--write is for claude and codex"),
    ] {
        fs::write(world.repo.join(file), text).unwrap();
        run(&mut world.shell(&format!("mindrail connect {host} --write"))).refused(cause);
        assert_eq!(read(&world, file), text);
    }
    assert_eq!(world.all(ListAgents::default()), []);
}

#[test]
fn without_a_server_nothing_is_printed_or_written() {
    let mut world = World::new();
    world.server.kill().unwrap();
    assert_eq!(run(&mut world.shell("mindrail connect claude --write")).exited(3).stdout, "");
    assert_eq!(world.sh("git status --short"), "");
}
