//! Messages that wait while the agent works.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use pi_protocol::{Message, QueueMode, Queued, client::Queue};

/// The steering and follow-up queues.
#[derive(Debug, Default)]
pub struct Queues {
    steering: Mutex<VecDeque<Arc<Message>>>,
    follow_up: Mutex<VecDeque<Arc<Message>>>,
    modes: Mutex<QueueModes>,
}

/// How many messages a turn takes from each queue.
#[derive(Debug, Clone, Copy, Default)]
pub struct QueueModes {
    /// From the steering queue.
    pub steering: QueueMode,
    /// From the follow-up queue.
    pub follow_up: QueueMode,
}

impl Queues {
    /// Applies from the next turn.
    pub fn set_modes(&self, modes: QueueModes) {
        *self.modes.lock() = modes;
    }

    /// Adds a message at the back.
    pub fn push(&self, queue: Queue, message: Arc<Message>) {
        self.messages(queue).lock().push_back(message);
    }

    /// Whether nothing waits.
    pub fn is_empty(&self) -> bool {
        self.steering.lock().is_empty() && self.follow_up.lock().is_empty()
    }

    /// Every waiting message, the steering ones first.
    pub fn waiting(&self) -> Vec<Arc<Message>> {
        [Queue::Steer, Queue::FollowUp].into_iter().flat_map(|it| self.messages(it).lock().clone()).collect()
    }

    /// The text of the user's waiting messages.
    pub fn texts(&self) -> Queued {
        let texts =
            |queue| self.messages(queue).lock().iter().filter_map(|message| user_text(message)).collect();
        Queued { steering: texts(Queue::Steer), follow_up: texts(Queue::FollowUp) }
    }

    /// Drops every waiting message.
    pub fn clear(&self) {
        self.steering.lock().clear();
        self.follow_up.lock().clear();
    }

    /// Gives the user's messages back. An extension's stay: nobody could send them again.
    pub fn take_back(&self) -> Queued {
        let texts = self.texts();
        for queue in [&self.steering, &self.follow_up] {
            queue.lock().retain(|message| !matches!(**message, Message::User(_)));
        }
        texts
    }

    /// Removes a message that is entering the history. If it was the user's, returns what still waits.
    pub(crate) fn mark_delivered(&self, message: &Arc<Message>) -> Option<Queued> {
        let was_queued = [&self.steering, &self.follow_up]
            .iter()
            .any(|queue| queue.lock().pop_front_if(|first| Arc::ptr_eq(first, message)).is_some());
        (was_queued && matches!(**message, Message::User(_))).then(|| self.texts())
    }

    /// What the next turn takes from `queue`. It stays there, for the user to see and take back, until delivered.
    pub(crate) fn due(&self, queue: Queue) -> Vec<Arc<Message>> {
        let modes = *self.modes.lock();
        let messages = self.messages(queue).lock();
        match if queue == Queue::Steer { modes.steering } else { modes.follow_up } {
            QueueMode::All => messages.iter().cloned().collect(),
            QueueMode::OneAtATime => messages.front().cloned().into_iter().collect(),
        }
    }

    fn messages(&self, queue: Queue) -> &Mutex<VecDeque<Arc<Message>>> {
        match queue {
            Queue::Steer => &self.steering,
            Queue::FollowUp => &self.follow_up,
        }
    }
}

fn user_text(message: &Message) -> Option<String> {
    match message {
        Message::User(user) => Some(user.content.text().into_owned()),
        _ => None,
    }
}
