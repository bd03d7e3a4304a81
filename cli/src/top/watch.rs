//! Reads a run again and again, from this host and from the readers on others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{self, PathBuf};
use std::time::{Duration, Instant};

use anyhow::bail;
use waylay_analysis::{Run, State, words};

use crate::hosts::reader::{Answer, Request, Task};
use crate::hosts::{self, News, Reach, Readers, Stopper};

/// How long to wait for the readers' first answers, if there will be no second look.
const START_UP: Duration = Duration::from_secs(60);
/// The same if there will be, and also how late an answer may be.
const LATE: Duration = Duration::from_secs(5);

pub struct Watch {
    directory: PathBuf,
    interval: Option<Duration>,
    looked: Instant,
    readers: Readers,
    /// The newest of each host, and when it came.
    answers: BTreeMap<String, (Instant, Answer)>,
    /// The commands that have said nothing yet.
    unheard: BTreeSet<usize>,
    failures: Vec<String>,
}

impl Watch {
    /// `interval` is `None` for a single look.
    pub fn start(directory: PathBuf, reach: &Reach, interval: Option<Duration>) -> anyhow::Result<Self> {
        let readers =
            reach.start(&Request { directory: path::absolute(&directory)?, task: Task::Watch(interval) })?;
        let unheard = (0..readers.names.len()).collect();
        let (looked, answers, failures) = (Instant::now(), BTreeMap::new(), Vec::new());
        let mut watch = Self { directory, interval, looked, readers, answers, unheard, failures };
        match interval {
            Some(_) => while !watch.unheard.is_empty() && watch.listen(looked + LATE) {},
            None => while watch.listen(looked + START_UP) {},
        }
        Ok(watch)
    }

    /// Takes one piece of news, if any comes before the deadline.
    fn listen(&mut self, deadline: Instant) -> bool {
        let Some(news) = self.readers.next(deadline) else { return false };
        match news {
            News::Answer(number, answer) => {
                self.unheard.remove(&number);
                self.answers.insert(answer.host.clone(), (Instant::now(), answer));
            }
            News::Ended(number, why) => {
                self.unheard.remove(&number);
                self.failures.extend(why.map(|why| format!("{}: {why}", self.readers.names[number])));
            }
        }
        true
    }

    /// Stops the readers when it is dropped, whichever thread has the watch by then.
    pub fn stopper(&self) -> Stopper {
        self.readers.stopper.clone()
    }

    /// Waits until it is time to look again.
    pub fn wait(&mut self) {
        let deadline = self.looked + self.interval.unwrap_or_default();
        while self.listen(deadline) {}
        std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
    }

    pub fn look(&mut self) -> anyhow::Result<Run> {
        self.looked = Instant::now();
        let mut problems = self.failures.clone();
        let (mut sightings, mut late) = (Vec::new(), Vec::new());
        for (host, (came, answer)) in &self.answers {
            let is_fresh = self.interval.is_none_or(|interval| came.elapsed() < 2 * interval + LATE);
            sightings.extend(answer.sightings(is_fresh));
            problems.extend(answer.problem.iter().map(|why| format!("{host}: {why}")));
            late.extend((!is_fresh).then_some(host));
        }
        late.extend(self.unheard.iter().map(|&number| &self.readers.names[number]));
        if !late.is_empty() {
            problems
                .push(format!("{}: no recent answer, so the figures may be old", words::some_of(late, 3)));
        }
        let mut run =
            match Run::open_with(&self.directory, &|host| !self.answers.contains_key(host), sightings) {
                Ok(run) => run,
                Err(_) if !problems.is_empty() => bail!("{}", problems.join("\n")),
                Err(error) => return Err(error.into()),
            };
        let unseen: Vec<_> =
            run.processes.iter().filter(|process| process.state == State::Unfinished).collect();
        if !unseen.is_empty() && self.readers.names.is_empty() {
            let who = run.describe(unseen);
            problems.push(format!("{who}: on other hosts, so the figures may be old; {}", hosts::REMEDY));
        }
        // That a job is still running is no news here.
        run.warnings.retain(|warning| !warning.ends_with("the figures are a snapshot"));
        run.warnings.splice(0..0, problems);
        Ok(run)
    }

    /// Whether the job has ended, as far as anyone can tell.
    pub fn is_over(&self, run: &Run) -> bool {
        let has_ended = |state| matches!(state, State::Complete | State::Killed);
        !run.processes.is_empty()
            && self.unheard.is_empty()
            && run.processes.iter().all(|it| has_ended(it.state))
    }
}
