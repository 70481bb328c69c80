//! Says which tasks may start, as those that they wait for finish.

/// A task is named by its position.
pub(super) struct Schedule {
    /// For each task, how many unfinished tasks it waits for.
    waiting: Vec<usize>,
    /// For each task, the tasks that wait for it.
    followers: Vec<Vec<usize>>,
}

impl Schedule {
    /// `awaited` gives, for each task, the tasks that it waits for. They must form no cycle.
    pub fn new(awaited: impl ExactSizeIterator<Item = impl Iterator<Item = usize>>) -> Self {
        let mut schedule = Self { waiting: vec![0; awaited.len()], followers: vec![Vec::new(); awaited.len()] };
        for (task, earlier_tasks) in awaited.enumerate() {
            for earlier in earlier_tasks {
                schedule.waiting[task] += 1;
                schedule.followers[earlier].push(task);
            }
        }
        schedule
    }

    /// The tasks that wait for nothing. It is asked before any has finished.
    pub fn first_tasks(&self) -> Vec<usize> {
        (0..self.waiting.len()).filter(|&task| self.waiting[task] == 0).collect()
    }

    /// The tasks for which `task` was the last to wait for.
    pub fn finish(&mut self, task: usize) -> Vec<usize> {
        let mut followers = std::mem::take(&mut self.followers[task]);
        followers.retain(|&follower| {
            self.waiting[follower] -= 1;
            self.waiting[follower] == 0
        });
        followers
    }
}
