//! Tasks that change the same lines.

use crate::world::*;

/// Both tasks rewrite one line and `a` lands first. `later` is what `b` does on its next turns.
fn collide(world: &World, later: &str) -> Ended {
    let script = format!(
        r#"turn; note $KEY
        case $KEY.$TURN in
        a.1) await b; echo from-a > shared.txt ;;
        b.1) until git show mindrail/g:shared.txt | grep -q from-a; do sleep 0.05; done
             echo from-b > shared.txt ;;
        *) {later} ;;
        esac"#
    );
    world.finish("--parallel 2", &script)
}

#[track_caller]
fn assert_no_marker_ever_landed(world: &World) {
    let history = world.sh("git log -p -m --text mindrail/g");
    assert!(!history.contains("<<<<<<<") && !history.contains(">>>>>>>"), "{history}");
}

#[test]
fn a_conflict_goes_into_the_next_briefing_with_its_markers_in_the_file() {
    let world = World::with_tasks(&["a", "b"]);
    collide(&world, "cp shared.txt $NOTES/seen; echo from-both > shared.txt").ok();

    let briefing = world.note("b.2.md");
    assert_has(&briefing, "## Conflicts to resolve first");
    assert_has(&briefing, "\n- shared.txt\n");
    assert_has(&briefing, "Attempt 1 failed: its change conflicts with mindrail/g in shared.txt");
    assert_has(&world.note("seen"), "from-b\n=======\nfrom-a");
    assert_eq!(world.sh("git show mindrail/g:shared.txt"), "from-both");
    assert_no_marker_ever_landed(&world);
}

#[test]
fn markers_that_a_child_leaves_never_land() {
    let world = World::with_tasks(&["a", "b"]);
    // Git's own check for markers skips such files.
    world.sh("echo 'shared.txt -diff' > .gitattributes; git add .; commit attributes");
    let outcome = collide(&world, "touch other.txt").exited(1);

    assert_has(&outcome.stdout, "failed: conflict markers are left in shared.txt");
    assert_has(&world.note("b.3.md"), "## Conflicts to resolve first");
    assert_no_marker_ever_landed(&world);
}

#[test]
fn markers_that_a_child_commits_and_later_removes_stay_out_of_the_history() {
    let world = World::with_tasks(&["a", "b"]);
    let later = "if [ $TURN = 2 ]; then git -c user.name=A -c user.email=a@localhost commit -qam x
        else echo from-both > shared.txt; fi";
    collide(&world, later).ok();

    assert_eq!(world.starts().len(), 4);
    assert_eq!(world.sh("git show mindrail/g:shared.txt"), "from-both");
    assert_no_marker_ever_landed(&world);
}

#[test]
fn lines_that_only_look_like_markers_land() {
    let world = World::with_tasks(&["a"]);
    world.sh("printf '<<<<<<< ours\nx\n>>>>>>> theirs\n' > fixture; git add .; commit fixture");
    let script = r"printf 'Heading\n=======\n' > page.md; echo more >> fixture
        echo 'guide.md conflict-marker-size=32' > .gitattributes; echo '<<<<<<< HEAD' > guide.md";
    world.finish("--attempts 1", script).ok();
    assert_eq!(world.landed(), ".gitattributes fixture guide.md page.md shared.txt");
}
