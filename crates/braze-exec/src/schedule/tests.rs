use std::sync::Arc;

use braze_core::{Artifact, ArtifactKind, Location, label, name};
use braze_graph::{Action, ActionKind, Owner};
use fastrand::Rng;

use super::*;

#[derive(Clone, Default)]
struct Job {
    /// Earlier jobs.
    needs: Vec<usize>,
    claim: Claim,
    chain: u64,
    is_up_to_date: bool,
    fails: bool,
}

/// Stands in for a build, and holds the scheduler to its promises.
struct Recorder<'a> {
    jobs: &'a [Job],
    limits: &'a Limits,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    /// Each job with its slot.
    running: Vec<(usize, usize)>,
    /// In order.
    done: Vec<usize>,
    completed: usize,
    claims_asked_for: usize,
}

impl Work for Recorder<'_> {
    type Task = usize;

    fn check(&self, node: NodeId) -> Step<usize> {
        let Some(job) = self.jobs.get(node as usize) else { return Step::Done };
        let mut log = self.log.lock();
        assert!(job.needs.iter().all(|need| log.done.contains(need)), "{node} came before what it needs");
        if job.is_up_to_date {
            log.done.push(node as usize);
            return Step::Done;
        }
        Step::Queue(Priority { urgency: Urgency::Normal, chain: job.chain }, node as usize)
    }

    fn claim(&self, job: &usize) -> Claim {
        self.log.lock().claims_asked_for += 1;
        self.jobs[*job].claim.clone()
    }

    fn run(&self, _: NodeId, job: usize, slot: usize, _: &Claim) -> Step<usize> {
        let mut log = self.log.lock();
        assert!(slot < self.limits.jobs && log.running.iter().all(|(_, taken)| *taken != slot));
        log.running.push((job, slot));
        let claims: Vec<&Claim> = log.running.iter().map(|(job, _)| &self.jobs[*job].claim).collect();
        if claims.len() > 1 {
            assert!(claims.iter().all(|claim| !claim.is_alone));
            assert!(claims.iter().map(|claim| claim.cpus).sum::<f64>() <= self.limits.cpus);
            assert!(claims.iter().map(|claim| claim.memory).sum::<u64>() <= self.limits.memory());
            assert!(claims.iter().filter(|claim| !claim.named.is_empty()).count() <= 1);
        }
        // Long enough for others to start meanwhile.
        MutexGuard::unlocked(&mut log, || thread::sleep(Duration::from_micros(200)));
        log.running.retain(|(other, _)| *other != job);
        if self.jobs[job].fails {
            return Step::Failed;
        }
        log.done.push(job);
        Step::Done
    }

    fn completed(&self, actions: usize) {
        self.log.lock().completed += actions;
    }
}

fn schedule(jobs: &[Job], limits: &Limits, stop: &Stop) -> Log {
    let label = label!("", "", "job");
    let owner = Arc::new(Owner {
        label,
        location: Location::default(),
        rule_class: name(""),
        configuration: name(""),
        configuration_checksum: name(""),
        is_tool: false,
        execution_platform: None,
        platform_has_properties: false,
    });
    let output = |job: usize| Artifact::generated("bazel-out", &job.to_string(), ArtifactKind::File, label);
    let mut actions = Vec::new();
    for (index, job) in jobs.iter().enumerate() {
        actions.push(Arc::new(Action {
            owner: owner.clone(),
            mnemonic: name(""),
            progress: name(""),
            inputs: job.needs.iter().copied().map(output).collect(),
            outputs: vec![output(index)],
            kind: ActionKind::Spawn(Box::default()),
        }));
    }
    let recorder = Recorder { jobs, limits, log: Mutex::default() };
    run(&Graph::new(actions.iter().collect(), []), &recorder, limits, stop);
    let log = recorder.log.into_inner();
    assert_eq!(log.completed, log.done.len());
    log
}

fn random_job(index: usize, random: &mut Rng) -> Job {
    let named = if random.u8(0..4) == 0 { vec![(name("licence"), 1.0)] } else { Vec::new() };
    let cpus = random.u8(0..4).into();
    Job {
        needs: (0..random.usize(0..=index.min(2))).map(|_| random.usize(0..index)).collect(),
        claim: Claim { is_alone: random.u8(0..12) == 0, cpus, memory: random.u64(0..12), named, is_elsewhere: false },
        chain: random.u64(0..100),
        is_up_to_date: random.u8(0..4) == 0,
        fails: random.u8(0..16) == 0,
    }
}

#[test]
fn all_that_no_failure_blocks_is_done_once_in_order_and_within_the_limits() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let jobs: Vec<Job> = (0..40).map(|index| random_job(index, &mut random)).collect();
        let named = vec![(name("licence"), 1.0)];
        let limits = Limits { jobs: random.usize(1..8), cpus: 5.0, memory: 10.into(), named };
        let mut expected = Vec::new();
        for (index, job) in jobs.iter().enumerate() {
            if (job.is_up_to_date || !job.fails) && job.needs.iter().all(|need| expected.contains(need)) {
                expected.push(index);
            }
        }
        let mut done = schedule(&jobs, &limits, &Stop::new().unwrap()).done;
        done.sort_unstable();
        assert_eq!(done, expected, "seed {seed}");
    }
}

#[test]
fn the_longest_chain_goes_first_and_a_tie_goes_to_the_earlier() {
    let jobs = [5, 9, 5, 7].map(|chain| Job { chain, ..Job::default() });
    assert_eq!(schedule(&jobs, &Limits { jobs: 1, ..Limits::default() }, &Stop::new().unwrap()).done, [1, 3, 0, 2]);
}

#[test]
fn jobs_that_wait_for_a_resource_keep_their_order_and_are_not_all_looked_at_after_each() {
    let named = vec![(name("licence"), 1.0)];
    let jobs = vec![Job { claim: Claim { named: named.clone(), ..Claim::default() }, ..Job::default() }; 200];
    let log = schedule(&jobs, &Limits { jobs: 2, named, ..Limits::default() }, &Stop::new().unwrap());
    assert_eq!(log.done, Vec::from_iter(0..jobs.len()));
    assert!(log.claims_asked_for < 20 * jobs.len(), "{}", log.claims_asked_for);
}

#[test]
fn nothing_starts_after_a_stop() {
    let stop = Stop::new().unwrap();
    stop.request();
    assert_eq!(schedule(&[Job::default()], &Limits::default(), &stop).done, [0; 0]);
}
