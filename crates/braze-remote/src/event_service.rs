//! A client of the Build Event Service. It takes events that are already encoded, and knows nothing of what they say.

use std::collections::VecDeque;
use std::sync::mpsc::Receiver;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use braze_core::error;
use braze_options::{Invocation, flag};

use self::messages::*;
use crate::api;
use crate::endpoint::{Endpoint, socket_path};
use crate::fault::{Context, Fault, Kind, Result};
use crate::grpc::{Call, Channel};
use crate::identity::Identity;
use crate::options::{self, Options};

const LIFECYCLE: &str = "google.devtools.build.v1.PublishBuildEvent/PublishLifecycleEvent";
const STREAM: &str = "google.devtools.build.v1.PublishBuildEvent/PublishBuildToolEventStream";
const EXIT_INTERRUPTED: i32 = 8;
/// How long the service may be silent, unless `--bes_timeout` says.
const PATIENCE: Duration = Duration::from_secs(30);
/// Some services acknowledge nothing before the end, so nobody waits for them. The others would stall if never read.
const EVENTS_BETWEEN_READS: i64 = 2000;

/// Those of `publish_build_event.proto` and `build_events.proto`.
mod messages {
    use crate::api::{Any, Duration, messages};

    /// `StreamId::component`
    pub const CONTROLLER: i32 = 1;
    pub const TOOL: i32 = 3;
    /// `LifecycleRequest::service_level`
    pub const INTERACTIVE: i32 = 1;
    /// `Number::value`, as the way in which a stream has ended.
    pub const FINISHED: i64 = 1;
    /// `BuildStatus::result`
    pub const SUCCEEDED: i32 = 1;
    pub const FAILED: i32 = 2;
    pub const CANCELLED: i32 = 7;

    messages! {
        LifecycleRequest {
            1 => service_level: i32 as (int32),
            2 => build_event: Option<OrderedEvent> as (message, optional),
            4 => notification_keywords: Vec<String> as (string, repeated),
            6 => project_id: String as (string),
            7 => check_preceding_lifecycle_events_present: bool as (bool),
        }
        StreamRequest {
            4 => ordered_build_event: Option<OrderedEvent> as (message, optional),
            5 => notification_keywords: Vec<String> as (string, repeated),
            6 => project_id: String as (string),
            7 => check_preceding_lifecycle_events_present: bool as (bool),
        }
        Acknowledgement {
            2 => sequence_number: i64 as (int64),
        }
        OrderedEvent {
            1 => stream_id: Option<StreamId> as (message, optional),
            2 => sequence_number: i64 as (int64),
            3 => event: Option<Event> as (message, optional),
        }
        StreamId {
            1 => build_id: String as (string),
            3 => component: i32 as (int32),
            6 => invocation_id: String as (string),
        }
        /// It has its time and one other field.
        Event {
            1 => event_time: Option<Duration> as (message, optional),
            51 => invocation_attempt_started: Option<Number> as (message, optional),
            52 => invocation_attempt_finished: Option<AttemptFinished> as (message, optional),
            53 => build_enqueued: Option<Number> as (message, optional),
            55 => build_finished: Option<BuildFinished> as (message, optional),
            59 => component_stream_finished: Option<Number> as (message, optional),
            60 => bazel_event: Option<Any> as (message, optional),
        }
        /// Any message that holds one number, or nothing.
        Number {
            1 => value: i64 as (int64),
        }
        AttemptFinished {
            3 => invocation_status: Option<BuildStatus> as (message, optional),
        }
        BuildFinished {
            1 => status: Option<BuildStatus> as (message, optional),
        }
        BuildStatus {
            1 => result: i32 as (int32),
            4 => build_tool_exit_code: Option<Number> as (message, optional),
        }
    }
}

pub enum Queued {
    /// A `build_event_stream.BuildEvent` in the wire format.
    Event(Vec<u8>),
    /// With the command's exit code.
    End(i32),
}

pub struct EventService {
    options: Options,
    channel: Channel,
    identity: &'static Identity,
    keywords: Vec<String>,
    has_lifecycle: bool,
    checks_lifecycle: bool,
}

/// The events that the service has yet to acknowledge, which a new call sends again.
struct Backlog {
    source: Receiver<Queued>,
    events: VecDeque<Event>,
    /// The sequence number of the first of them.
    first: i64,
    /// Set once the last event is among them.
    exit_code: Option<i32>,
}

impl EventService {
    /// `None` when the flags name no service that can be reached. Nothing connects yet.
    pub fn new(invocation: &Invocation) -> braze_core::Result<Option<Self>> {
        let flags = &invocation.flags;
        let Some(text) = &flags[flag::BES_BACKEND] else { return Ok(None) };
        let mut endpoint = Endpoint::parse(flag::BES_BACKEND.name(), text)?;
        if !endpoint.is_grpc {
            return Err(
                error!("a build event service needs gRPC").with_hint("start --bes_backend with grpc:// or grpcs://")
            );
        }
        if let Some(proxy) = &flags[flag::BES_PROXY] {
            endpoint.socket = Some(socket_path(proxy).ok_or_else(|| error!("--bes_proxy must be unix:PATH"))?);
        }
        if !options::is_in_reach(&endpoint, flags) {
            return Ok(None);
        }
        let options = Options {
            instance: flags[flag::BES_INSTANCE_NAME].clone().unwrap_or_default(),
            timeout: if flags[flag::BES_TIMEOUT].is_zero() { PATIENCE } else { flags[flag::BES_TIMEOUT] },
            retries: flags[flag::BUILD_EVENT_UPLOAD_MAX_RETRIES].max(0).unsigned_abs(),
            ..Options::of_connections(invocation)?
        };
        let mut keywords = vec![format!("command_name={}", invocation.command), "protocol_name=BEP".to_owned()];
        keywords.extend(flags[flag::BES_KEYWORDS].iter().map(|word| format!("user_keyword={word}")));
        keywords.extend(flags[flag::BES_SYSTEM_KEYWORDS].iter().cloned());
        // Services that are a cache too take one key for both. No other host is told the cache's secrets.
        let mut servers =
            [flag::REMOTE_CACHE, flag::REMOTE_EXECUTOR].into_iter().filter_map(|handle| flags[handle].as_ref());
        let is_cache =
            servers.any(|text| Endpoint::parse("", text).is_ok_and(|other| other.address() == endpoint.address()));
        let handles = [flag::BES_HEADER, flag::REMOTE_HEADER];
        let headers = options::headers(flags, if is_cache { &handles } else { &handles[..1] })?;
        Ok(Some(Self {
            channel: Channel::new(&endpoint.with_headers(headers), &options)?,
            options,
            identity: Identity::of(flags)?,
            keywords,
            has_lifecycle: flags[flag::BES_LIFECYCLE_EVENTS],
            checks_lifecycle: flags[flag::BES_CHECK_PRECEDING_LIFECYCLE_EVENTS],
        }))
    }

    /// Sends the events as they come, and returns when the service has acknowledged the last.
    pub fn publish(&self, source: Receiver<Queued>) -> braze_core::Result<()> {
        let context = Context { options: &self.options, metadata: self.identity.metadata(), is_stopped: &|| false };
        let backlog = Backlog { source, events: VecDeque::new(), first: 1, exit_code: None };
        let published = self.publish_all(&context, backlog);
        published.map_err(|fault| error!("Cannot send the build's events to {}: {fault}", self.channel.endpoint))
    }

    fn publish_all(&self, context: &Context, mut backlog: Backlog) -> Result<()> {
        let number = |value| Some(Number { value });
        self.lifecycle(context, 1, false, Event { build_enqueued: number(0), ..now() })?;
        self.lifecycle(context, 1, true, Event { invocation_attempt_started: number(1), ..now() })?;
        loop {
            let acknowledged = backlog.first;
            match context.retry(|| self.stream(context, &mut backlog).map_err(without_second_wait)) {
                // A long build may lose its connection any number of times, as long as it gets somewhere.
                Err(fault) if fault.kind == Kind::Transient && backlog.first > acknowledged => {}
                streamed => break streamed?,
            }
        }
        let code = backlog.exit_code.unwrap_or_default();
        let result = match code {
            0 => SUCCEEDED,
            EXIT_INTERRUPTED => CANCELLED,
            _ => FAILED,
        };
        let status = Some(BuildStatus { result, build_tool_exit_code: number(code.into()) });
        let attempt = AttemptFinished { invocation_status: status.clone() };
        self.lifecycle(context, 2, true, Event { invocation_attempt_finished: Some(attempt), ..now() })?;
        self.lifecycle(context, 2, false, Event { build_finished: Some(BuildFinished { status }), ..now() })
    }

    /// The build as a whole and the invocation each have a stream of two such events.
    fn lifecycle(&self, context: &Context, sequence_number: i64, is_of_invocation: bool, event: Event) -> Result<()> {
        if !self.has_lifecycle {
            return Ok(());
        }
        let mut stream = self.stream_id(CONTROLLER);
        if !is_of_invocation {
            stream.invocation_id.clear();
        }
        let request = LifecycleRequest {
            service_level: INTERACTIVE,
            build_event: Some(OrderedEvent { stream_id: Some(stream), sequence_number, event: Some(event) }),
            notification_keywords: if sequence_number == 1 { self.keywords.clone() } else { Vec::new() },
            project_id: self.options.instance.clone(),
            check_preceding_lifecycle_events_present: self.checks_lifecycle,
        };
        context.retry(|| {
            let answer = self.channel.send(context, LIFECYCLE, &request).and_then(Call::only_answer::<()>);
            answer.map_err(without_second_wait)
        })
    }

    fn stream(&self, context: &Context, backlog: &mut Backlog) -> Result<()> {
        let mut call = self.channel.open(context, STREAM)?;
        let mut sequence_number = backlog.first;
        while let Some(event) = backlog.wait_for(sequence_number) {
            let is_last = event.component_stream_finished.is_some();
            let request = StreamRequest {
                ordered_build_event: Some(OrderedEvent {
                    stream_id: Some(self.stream_id(TOOL)),
                    sequence_number,
                    event: Some(event),
                }),
                notification_keywords: if sequence_number == 1 { self.keywords.clone() } else { Vec::new() },
                project_id: self.options.instance.clone(),
                check_preceding_lifecycle_events_present: self.checks_lifecycle && sequence_number == 1,
            };
            if !call.send(&request, is_last)? {
                break;
            }
            sequence_number += 1;
            while sequence_number % EVENTS_BETWEEN_READS == 0
                && !is_last
                && let Some(answer) = call.receive_if_there()?
            {
                backlog.acknowledge(&answer, sequence_number)?;
            }
        }
        while !backlog.is_done() {
            let answer = call.receive()?.ok_or_else(|| Kind::Transient.because("it ended the stream early"))?;
            backlog.acknowledge(&answer, sequence_number)?;
        }
        Ok(())
    }

    fn stream_id(&self, component: i32) -> StreamId {
        StreamId { build_id: self.identity.build.clone(), component, invocation_id: self.identity.invocation.clone() }
    }
}

impl Backlog {
    /// `None` past the last event.
    fn wait_for(&mut self, sequence_number: i64) -> Option<Event> {
        let index = (sequence_number - self.first) as usize;
        while index >= self.events.len() && self.exit_code.is_none() {
            // Without a sender, the build was killed.
            let queued = self.source.recv().unwrap_or(Queued::End(EXIT_INTERRUPTED));
            self.events.push_back(match queued {
                Queued::Event(bytes) => {
                    let type_url = "type.googleapis.com/build_event_stream.BuildEvent".to_owned();
                    Event { bazel_event: Some(api::Any { type_url, value: bytes.into() }), ..now() }
                }
                Queued::End(code) => {
                    self.exit_code = Some(code);
                    Event { component_stream_finished: Some(Number { value: FINISHED }), ..now() }
                }
            });
        }
        self.events.get(index).cloned()
    }

    fn acknowledge(&mut self, answer: &Acknowledgement, unsent: i64) -> Result<()> {
        if answer.sequence_number >= unsent {
            return Err(Kind::Refused.because("it acknowledged an event that it was not sent"));
        }
        while self.first <= answer.sequence_number {
            self.events.pop_front();
            self.first += 1;
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.exit_code.is_some() && self.events.is_empty()
    }
}

/// The user may be waiting, so a silent service gets its time only once.
fn without_second_wait(fault: Fault) -> Fault {
    if fault.kind == Kind::Silent { fault.final_word() } else { fault }
}

fn now() -> Event {
    let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Event { event_time: Some(time.into()), ..Event::default() }
}
