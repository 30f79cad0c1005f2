//! Streams and events.

use std::time::Duration;

use parking_lot::Mutex;

use super::{Status, device::get_current_context, write_output};
use crate::driver::{
    OutParameter, UserData,
    queue::{Queue, QueueMarker},
    trace::DriverCall,
};

const POLL_DURATION: Duration = Duration::from_millis(1);

/// `CUstream`, where null is the current context's default stream.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Stream<'a>(Option<&'a Queue>);

impl<'a> Stream<'a> {
    pub const DEFAULT: Self = Stream(None);

    pub fn get_queue(self) -> &'a Queue {
        self.0
            .unwrap_or_else(|| &get_current_context().default_stream)
    }
}

/// Where the event was last recorded.
#[derive(Default)]
struct Event(Mutex<Option<QueueMarker>>);

impl Event {
    fn get_marker(&self) -> Option<QueueMarker> {
        self.0.lock().clone()
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: OutParameter<Box<Queue>>, _flags: u32) -> Status {
    write_output(stream, Box::default())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(_stream: Box<Queue>) -> Status {
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Stream) -> Status {
    DriverCall::SleepWait.record();
    stream.get_queue().wait_until_idle();
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamQuery(stream: Stream) -> Status {
    // The caller polls, and the kernel may need its core.
    let idle = stream.get_queue().wait_until_idle_for(POLL_DURATION);
    if idle {
        DriverCall::SpinWait.record();
    }
    Status::from_completion(idle)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Stream, event: &Event, _flags: u32) -> Status {
    DriverCall::Event.record();
    if let Some(marker) = event.get_marker().filter(|marker| marker.get().is_none()) {
        stream.get_queue().push(move || _ = marker.wait());
    }
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuLaunchHostFunc(
    stream: Stream,
    function: extern "C" fn(UserData),
    data: UserData,
) -> Status {
    DriverCall::Callback.record();
    stream.get_queue().push(move || function(data));
    Status::SUCCESS
}

/// The callback gets the stream's handle back, and may not use it.
#[unsafe(no_mangle)]
extern "C" fn cuStreamAddCallback(
    stream: Stream,
    callback: extern "C" fn(usize, Status, UserData),
    data: UserData,
    _flags: u32,
) -> Status {
    DriverCall::Callback.record();
    let handle = stream.0.map_or(0, |queue| std::ptr::from_ref(queue).addr());
    stream
        .get_queue()
        .push(move || callback(handle, Status::SUCCESS, data));
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(event: OutParameter<Box<Event>>, _flags: u32) -> Status {
    write_output(event, Box::default())
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy(event: Box<Event>) -> Status {
    cuEventDestroy_v2(event)
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(_event: Box<Event>) -> Status {
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: &Event, stream: Stream) -> Status {
    DriverCall::Event.record();
    *event.0.lock() = Some(stream.get_queue().insert_marker());
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: &Event) -> Status {
    Status::from_completion(
        event
            .get_marker()
            .is_none_or(|marker| marker.get().is_some()),
    )
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: &Event) -> Status {
    DriverCall::SleepWait.record();
    if let Some(marker) = event.get_marker() {
        marker.wait();
    }
    Status::SUCCESS
}

/// Measures simulation time, which is unrelated to the time on a GPU.
#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime(
    milliseconds: OutParameter<f32>,
    start: &Event,
    end: &Event,
) -> Status {
    let (Some(start), Some(end)) = (start.get_marker(), end.get_marker()) else {
        return Status::INVALID_HANDLE;
    };
    let (Some(&start), Some(&end)) = (start.get(), end.get()) else {
        return Status::NOT_READY;
    };
    write_output(milliseconds, (end - start).as_secs_f32() * 1e3)
}
