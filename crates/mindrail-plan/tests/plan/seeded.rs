//! Properties over seeded inputs. A failure names its seed.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use mindrail_plan::parse_policy;

use crate::*;

const SAMPLES: [&str; 3] = [
    include_str!("../../../../examples/plan.toml"),
    include_str!("../../../../examples/policy.toml"),
    "{\"goal\": {\"key\": \"g\", \"title\": \"G\"},\n\"task\": [\n{\"key\": \"a\", \"title\": \"A\"},\n\
     {\"key\": \"b\", \"title\": \"B\", \"needs\": [\"a\"], \"priority\": 1}]}",
];

fn damage(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let pieces: [&[u8]; 14] = [
        b"\"",
        b"[",
        b"]",
        b"{",
        b"\n",
        b"\r",
        b"\0",
        b"\xff\xfe",
        b"\\u",
        b"[[task]]\n",
        b"1e999",
        b"needs = [\"changelog\"]\n",
        b"2027-01-02",
        "\u{202e}é".as_bytes(),
    ];
    let start = rng.usize(..=bytes.len());
    let end = bytes.len().min(start + rng.usize(..12));
    let piece = match rng.u8(..3) {
        0 => Vec::new(),
        1 => bytes[start..end].repeat(rng.usize(2..200)),
        _ => rng.choice(pieces).unwrap().to_vec(),
    };
    bytes.splice(start..end, piece);
}

#[test]
fn a_damaged_file_gives_a_plan_or_a_short_mistake_on_one_of_its_lines() {
    let (mut plans, mut mistakes) = (0, 0);
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = rng.choice(SAMPLES).unwrap().as_bytes().to_vec();
        (0..rng.u8(1..4)).for_each(|_| damage(&mut rng, &mut bytes));
        let lines = bytes.split(|byte| *byte == b'\n').count();
        let as_plan = parse("p", &bytes).and_then(|plan| plan.compare(None)).err();
        let as_policy = Document::decode("p", &bytes[..]).and_then(|it| parse_policy(&it)).err();
        *(if as_plan.is_some() { &mut mistakes } else { &mut plans }) += 1;
        for mistake in as_plan.into_iter().chain(as_policy) {
            assert!((1..=lines).contains(&mistake.line.unwrap()), "seed {seed}: {mistake}");
            assert!((1..=501).contains(&mistake.cause.chars().count()), "seed {seed}: {mistake}");
        }
    }
    assert!(plans > 100 && mistakes > 100, "{plans} plans and {mistakes} mistakes");
}

type Edges = HashMap<TaskId, BTreeSet<TaskId>>;

fn random_plan(rng: &mut Rng, size: usize) -> Plan {
    let mut order: Vec<usize> = (0..size).collect();
    rng.shuffle(&mut order);
    plan((0..size).map(|at| {
        let needs = order[..at].iter().filter(|_| rng.u8(..3) == 0).map(|n| format!("t{n},"));
        format!("t{}:{}", order[at], needs.collect::<String>())
    }))
}

fn edges_of(tasks: &[NewTask]) -> Edges {
    tasks
        .iter()
        .map(|it| (id_of(&it.key), it.dependency_keys.iter().map(id_of).collect()))
        .collect()
}

fn has_cycle(edges: &Edges) -> bool {
    let mut left = edges.clone();
    while let Some(free) = left.keys().find(|id| left[*id].iter().all(|it| !left.contains_key(it)))
    {
        left.remove(&free.clone());
    }
    !left.is_empty()
}

#[test]
fn any_graph_becomes_any_other_without_a_cycle_on_the_way() {
    let mut refused = 0;
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let (old, new) = (random_plan(&mut rng, 7), random_plan(&mut rng, 9));
        let mut existing = applied(&old);
        existing.held.extend(rng.bool().then(|| id_of("t0")));
        let (mut edges, mut wanted) = (edges_of(old.tasks()), edges_of(new.tasks()));
        wanted.extend(existing.held.iter().map(|id| (id.clone(), edges[id].clone())));

        let changes = new.compare(Some(&existing));
        assert_eq!(changes.is_err(), has_cycle(&wanted), "seed {seed}");
        let Ok(changes) = changes else {
            refused += 1;
            continue;
        };
        edges.extend(edges_of(&changes.new_tasks.unwrap()));
        let ids = new.tasks().iter().map(|it| (it.key.clone(), id_of(&it.key))).collect();
        for mut wave in changes.waves {
            rng.shuffle(&mut wave);
            for command in wave.iter().map(|revision| revision.command(&ids).unwrap()) {
                let needs = edges.get_mut(&command.task_id).unwrap();
                needs.retain(|id| !command.remove_dependency_task_ids.contains(id));
                needs.extend(command.add_dependency_task_ids.iter().cloned());
                assert!(!has_cycle(&edges), "seed {seed}");
            }
        }
        assert_eq!(edges, wanted, "seed {seed}");
    }
    assert!((10..250).contains(&refused), "{refused} were refused");
}
