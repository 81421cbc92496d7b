//! A thread that takes requests from a listener or a channel and makes a job of each.

mod feeder;
mod source;

use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::{fmt, io};

use crossbeam_channel::{Receiver, Sender};
use iss_core::executor::Inlet;
use iss_core::{Iss, Rejected};

use crate::WorkingGroup;
use feeder::{Feeder, RefusalHandler};
use source::{Listener, Source, StopSignal};

/// One thread that takes requests from a [`TcpListener`] or a channel, and sends a job for each to
/// a working group or an instance.
///
/// When the queue is full it takes no more until there is room, which pushes back on the senders,
/// unless it has a [refusal handler](AccepterBuilder::on_refusal). It ends by itself when its
/// channel does, or at the first request that finds its destination shut down. Dropping it stops it
/// without waiting; a request that it has taken is still sent, once there is room.
///
/// ```
/// use std::io::{Write, read_to_string};
/// use std::net::{TcpListener, TcpStream};
/// use iss_pool::{Accepter, WorkingGroup};
///
/// let group = WorkingGroup::builder("greet").queue_capacity(100).build()?;
/// let listener = TcpListener::bind("127.0.0.1:0")?;
/// let address = listener.local_addr()?;
/// let accepter = Accepter::tcp(listener)
///     .on_refusal(|rejected| drop(rejected.into_inner().write_all(b"busy")))
///     .start(&group, |mut stream| drop(stream.write_all(b"hello")))?;
///
/// assert_eq!(read_to_string(TcpStream::connect(address)?)?, "hello");
/// assert!(accepter.stop().is_none());
/// group.shutdown(std::time::Duration::from_secs(5));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "dropping an accepter stops it"]
pub struct Accepter<T> {
    /// Dropping it is the signal to stop.
    running: (Sender<()>, Option<io::PipeWriter>),
    /// Whether someone is there to take back a request that finds no room.
    is_awaited: Arc<AtomicBool>,
    thread: JoinHandle<Option<T>>,
}

/// An [`Accepter`] that has yet to start.
#[must_use = "nothing is accepted until `start`"]
pub struct AccepterBuilder<T> {
    source: Box<dyn Source<T>>,
    on_refusal: Option<RefusalHandler<T>>,
}

/// Where an [`Accepter`] sends its jobs, made from a `&WorkingGroup` or an `&Iss`.
pub struct Destination {
    inlet: Inlet,
    _handle: Box<dyn Send>,
}

impl Accepter<TcpStream> {
    /// Begins an accepter of connections, which it hands over in blocking mode. After an error, such
    /// as running out of descriptors, it logs a warning, backs off and goes on.
    pub fn tcp(listener: TcpListener) -> AccepterBuilder<TcpStream> {
        AccepterBuilder { source: Box::new(Listener::new(listener)), on_refusal: None }
    }
}

impl<T: Send + 'static> Accepter<T> {
    /// Begins an accepter of messages.
    pub fn channel(receiver: Receiver<T>) -> AccepterBuilder<T> {
        AccepterBuilder { source: Box::new(receiver), on_refusal: None }
    }

    /// Stops taking requests, drops the listener or receiver, and waits for the thread, which takes
    /// at most about 50 ms more than the refusal handler does. Jobs that it has sent still run.
    ///
    /// Returns the one request that it had taken and could not send, if there is one.
    #[must_use = "it may be a request that no one has answered"]
    pub fn stop(self) -> Option<T> {
        // Called by its own refusal handler, it can only signal.
        if self.thread.thread().id() == thread::current().id() {
            return None;
        }
        self.is_awaited.store(true, Ordering::Release);
        drop(self.running);
        self.thread.join().ok()?
    }

    /// Waits for it to end by itself, as when every sender is gone and the channel is empty.
    /// Returns what [`stop`](Self::stop) does.
    #[must_use = "it may be a request that no one has answered"]
    pub fn join(self) -> Option<T> {
        self.thread.join().ok()?
    }
}

impl<T: Send + 'static> AccepterBuilder<T> {
    /// Gives each request that is refused to `handler`, instead of waiting for room. It runs on the
    /// accepter's thread, so it should be quick. A panic in it is logged.
    pub fn on_refusal(self, handler: impl FnMut(Rejected<T>) + Send + 'static) -> Self {
        Self { on_refusal: Some(Box::new(handler)), ..self }
    }

    /// Starts the thread, named `NAME-accepter` after the destination. Each request becomes a job
    /// that calls `handler`; a panic in it is logged.
    ///
    /// # Errors
    /// If the system refuses the thread, or the listener cannot be made non-blocking.
    pub fn start(
        self,
        destination: impl Into<Destination>,
        handler: impl Fn(T) + Send + Sync + 'static,
    ) -> io::Result<Accepter<T>> {
        let Self { mut source, on_refusal } = self;
        let pipe = source.prepare()?;
        let destination = destination.into();
        let builder = thread::Builder::new().name(format!("{}-accepter", destination.inlet.name()));
        let (running, stop) = crossbeam_channel::bounded(0);
        let is_awaited = Arc::new(AtomicBool::new(false));
        let feeder = Feeder {
            destination,
            handler: Arc::new(handler),
            on_refusal,
            is_awaited: Arc::clone(&is_awaited),
        };
        let thread = builder.spawn(move || feeder.run(&*source, &StopSignal(stop)))?;
        Ok(Accepter { running: (running, pipe), is_awaited, thread })
    }
}

impl From<&WorkingGroup> for Destination {
    fn from(group: &WorkingGroup) -> Self {
        Self { inlet: Inlet::from(&group.0.queue), _handle: Box::new(group.clone()) }
    }
}

impl From<&Iss> for Destination {
    fn from(iss: &Iss) -> Self {
        Self { inlet: Inlet::from(iss), _handle: Box::new(iss.clone()) }
    }
}

impl<T> fmt::Debug for Accepter<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Accepter").field(&self.thread.thread().name()).finish()
    }
}

impl<T> fmt::Debug for AccepterBuilder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AccepterBuilder").finish_non_exhaustive()
    }
}

impl fmt::Debug for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Destination").field(&self.inlet.name()).finish()
    }
}
