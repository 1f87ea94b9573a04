//! The ranks of a grid, and how they agree that a call can go ahead.
//!
//! Every collective call starts with one *vote*: a reduction in which each rank says whether it is
//! ready, and which call it is in. Data moves only if all are ready for the same. So an error on one
//! rank becomes an error on all, and none waits for a message that will not come. A rank that drops
//! its grid casts a last vote, which tells the others in whatever call they make next.
//!
//! A wait yields its core between polls, since `cpu` and other ranks may need it.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::NonZeroUsize;
use std::thread;

use lanefold::prelude::*;
use mpi::collective::SystemOperation;
use mpi::request::{self, Request, Scope, StaticScope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

use crate::{Error, Result};

/// The most bytes of one message, since MPI counts them in 32 bits.
const LONGEST_MESSAGE: usize = 1 << 30;

/// What a rank says, of which the reduction takes the greatest: its state with its rank, and the hash
/// of its call with the complement of that.
type Vote = [u64; 3];

const READY: u64 = 0;
const FAILED: u64 = 1;
const LEFT: u64 = 2;

fn vote(state: u64, rank: usize, call: &str) -> Vote {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(call);
    [state << 32 | u64::from(!(rank as u32)), hash, !hash]
}

fn wait<'a, D: ?Sized, S: Scope<'a>>(mut request: Request<'a, D, S>) {
    while let Err(unfinished) = request.test() {
        request = unfinished;
        thread::yield_now();
    }
}

/// The last vote of a rank that has dropped its grid.
struct Farewell {
    request: Request<'static, [u64]>,
    /// What was sent and what is received, from a box.
    votes: *mut [Vote; 2],
    _communicator: SimpleCommunicator,
}

thread_local! {
    /// How many `Ranks` this thread has, and the farewells of those that it had. It waits for them only
    /// once it has none, since another rank may be in a call on a grid that this one has yet to drop.
    static LIVE: Cell<usize> = const { Cell::new(0) };
    static FAREWELLS: RefCell<Vec<Farewell>> = const { RefCell::new(Vec::new()) };
}

impl Farewell {
    /// Gives it back if the other ranks have yet to vote.
    fn poll(self) -> Option<Self> {
        match self.request.test() {
            Err(request) => return Some(Self { request, ..self }),
            // SAFETY: it came from a box, and MPI is done with it.
            Ok(_) => drop(unsafe { Box::from_raw(self.votes) }),
        }
        None
    }
}

/// A communicator that carries nothing but lanefold's messages.
pub(crate) struct Ranks {
    /// It is taken only to be dropped.
    communicator: Option<SimpleCommunicator>,
    pub own: usize,
    pub count: usize,
    /// The rank that has left, once that is known. No vote follows.
    left: Cell<Option<usize>>,
}

impl Ranks {
    pub fn new(communicator: &impl Communicator) -> Self {
        LIVE.set(LIVE.get() + 1);
        Self {
            communicator: Some(communicator.duplicate()),
            own: communicator.rank() as usize,
            count: communicator.size() as usize,
            left: Cell::new(None),
        }
    }

    fn communicator(&self) -> &SimpleCommunicator {
        self.communicator.as_ref().expect("it has not been dropped")
    }

    /// Gives `own` if every rank is in the same `call` and has no error. Otherwise all get an error.
    pub fn agree<T>(&self, call: &str, own: Result<T>) -> Result<T> {
        if let Some(rank) = self.left.get() {
            return own.and(Err(Error::Left { rank }));
        }
        let state = if own.is_ok() { READY } else { FAILED };
        let (sent, mut most) = (vote(state, self.own, call), [0; 3]);
        request::scope(|scope| {
            let max = SystemOperation::max();
            wait((self.communicator()).immediate_all_reduce_into(
                scope,
                &sent[..],
                &mut most[..],
                max,
            ));
        });
        let rank = !(most[0] as u32) as usize;
        match most[0] >> 32 {
            READY if most[1] == !most[2] => own,
            READY => Err(Error::Mismatch {
                call: call.to_owned(),
            }),
            FAILED => {
                let message = own.as_ref().err().map(Error::to_string);
                let message = self.broadcast(rank, message.unwrap_or_default());
                own.and(Err(Error::Rank { rank, message }))
            }
            _ => {
                self.left.set(Some(rank));
                own.and(Err(Error::Left { rank }))
            }
        }
    }

    fn broadcast(&self, root: usize, text: String) -> String {
        let root = self.communicator().process_at_rank(root as i32);
        let (mut len, mut bytes) = (text.len() as u64, text.into_bytes());
        request::scope(|scope| wait(root.immediate_broadcast_into(scope, &mut len)));
        bytes.resize(len as usize, 0);
        request::scope(|scope| wait(root.immediate_broadcast_into(scope, &mut bytes[..])));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Every rank's bytes, in the order of the ranks. All have as many.
    pub fn all_gather(&self, own: &[u8]) -> Vec<u8> {
        let mut all = vec![0; own.len() * self.count];
        request::scope(|scope| {
            wait((self.communicator()).immediate_all_gather_into(scope, own, &mut all[..]))
        });
        all
    }

    /// Sends and receives messages, each given with the other rank. Between two ranks they pair up in
    /// order, and the two of a pair are as long.
    pub fn exchange<'a>(
        &self,
        sends: impl IntoIterator<Item = (usize, &'a [u8])>,
        receives: impl IntoIterator<Item = (usize, &'a mut [u8])>,
    ) {
        let process = |rank: usize| self.communicator().process_at_rank(rank as i32);
        request::scope(|scope| {
            let mut requests = Vec::new();
            for (rank, bytes) in receives {
                let receive = |piece| process(rank).immediate_receive_into(scope, piece);
                requests.extend(bytes.chunks_mut(LONGEST_MESSAGE).map(receive));
            }
            for (rank, bytes) in sends {
                let send = |piece| process(rank).immediate_send(scope, piece);
                requests.extend(bytes.chunks(LONGEST_MESSAGE).map(send));
            }
            requests.into_iter().for_each(wait);
        });
    }
}

impl Drop for Ranks {
    fn drop(&mut self) {
        LIVE.set(LIVE.get() - 1);
        let mut farewells = FAREWELLS.take();
        if mpi::environment::is_finalized() {
            // MPI can free nothing now.
            return std::mem::forget((self.communicator.take(), farewells));
        }
        if let Some(communicator) = self
            .communicator
            .take()
            .filter(|_| self.left.get().is_none())
        {
            let votes = Box::into_raw(Box::new([vote(LEFT, self.own, ""), [0; 3]]));
            // SAFETY: nothing else uses the box, and it is freed only once the request has finished.
            let [sent, most] = unsafe { &mut *votes };
            let max = SystemOperation::max();
            farewells.push(Farewell {
                request: communicator.immediate_all_reduce_into(
                    StaticScope,
                    &sent[..],
                    &mut most[..],
                    max,
                ),
                votes,
                _communicator: communicator,
            });
        }
        loop {
            farewells = farewells.into_iter().filter_map(Farewell::poll).collect();
            if farewells.is_empty() || LIVE.get() > 0 {
                break FAREWELLS.set(farewells);
            }
            thread::yield_now();
        }
    }
}

/// Opens this rank's device. All ranks of `communicator` call it, and if one fails, all get an error.
///
/// It is [`Device::best`], except that the ranks of one machine take its GPUs in turn, or share its
/// cores evenly. If `LANEFOLD_DEVICE` is set, each rank opens what its own value names.
pub fn best_device(communicator: &impl Communicator) -> Result<Device> {
    let machine = communicator.split_shared(communicator.rank());
    let (place, sharers) = (machine.rank() as usize, machine.size() as usize);
    let open = || {
        let best = Device::best()?;
        if sharers == 1 || std::env::var_os("LANEFOLD_DEVICE").is_some_and(|it| !it.is_empty()) {
            return Ok(best);
        }
        let info = best.info();
        match (info.backend, info.kind) {
            (Backend::Cpu, _) => {
                let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
                Device::open(&format!("cpu:{}", (cores / sharers).max(1)))
            }
            (_, DeviceKind::Gpu) => {
                // A GPU of another model may be an integrated one, which would hold the others back.
                let mut alike = Device::list();
                alike.retain(|it| (it.backend, &it.name) == (info.backend, &info.name));
                match &alike[place % alike.len()].selector {
                    selector if *selector == info.selector => Ok(best),
                    selector => Device::open(selector),
                }
            }
            _ => Ok(best),
        }
    };
    Ranks::new(communicator).agree("`best_device`", open().map_err(Error::from))
}
