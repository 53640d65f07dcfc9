//! Repositories that a child makes inside its worktree.

use crate::world::*;

const NEST: &str = r#"
save() { git add . && git -c user.name=A -c user.email=a@localhost commit -qm saved; }
nest() { mkdir 'my app'; cd 'my app'; git init -q; echo code > main.c; }
"#;

#[test]
fn a_nested_repository_fails_the_attempt_and_its_files_land_once_the_advice_is_followed() {
    for first in ["nest", "nest; save", "nest; save; cd ..; save"] {
        let world = World::with_tasks(&["a"]);
        let script = format!(
            "{NEST} turn; case $TURN in 1) {WRITE}; {first};; 3) rm -rf 'my app/.git';; esac"
        );
        world.finish("", &script).ok();

        assert_eq!(world.landed(), "my app/main.c shared.txt task-1.txt", "{first}");
        let advice = "Attempt 2 failed: files in a nested git repository cannot land: my app. \
                      Delete the .git in it";
        assert_has(&world.note("a.3.md"), advice);
    }
}

#[test]
fn a_declared_submodule_an_ignored_repository_and_an_old_gitlink_are_no_fault() {
    let world = World::with_tasks(&["a"]);
    world.sh("git init -q old; cd old; touch f; git add .; commit f; cd ..; git add .; commit old");
    let script = r#"git init -q cache; echo /cache > .gitignore
        git -c protocol.file.allow=always submodule -q add "$NOTES/../repo/old" 'my lib'"#;
    world.finish("--attempts 1", script).ok();
    assert_eq!(world.landed(), ".gitignore .gitmodules my lib old shared.txt");
}
