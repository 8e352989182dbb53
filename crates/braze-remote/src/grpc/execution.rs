//! Has the server run one action, and follows it through broken connections.

use prost::Message;

use super::channel::Call;
use super::{Server, method, policy};
use crate::api;
use crate::blob::Key;
use crate::fault::{Context, Fault, Kind, Result};

impl Server {
    /// `send_inputs` is called before each start, and told whether the server may have lost some. An action that timed
    /// out is an answer, with that status.
    pub fn execute(
        &self,
        context: &Context,
        action: Key,
        accept_cached: bool,
        send_inputs: impl Fn(bool) -> Result<()>,
    ) -> Result<api::ExecuteResponse> {
        if !self.abilities(context)?.executes {
            return Err(Kind::Refused.because("it is only a cache, and runs no actions"));
        }
        let request = api::ExecuteRequest {
            instance_name: context.options.instance.clone(),
            skip_cache_lookup: !accept_cached,
            action_digest: Some(action.to_api()),
            execution_policy: policy(context.options.execution_priority),
            results_cache_policy: policy(context.options.cache_priority),
        };
        send_inputs(false)?;
        let (mut operation, mut is_first) = (None, true);
        context.retry(|| {
            // Not every server reports a lost input as the API asks, so any failure is reason to look.
            if operation.is_none() && !std::mem::take(&mut is_first) {
                send_inputs(true).map_err(Fault::final_word)?;
            }
            let answer = self.run_to_end(context, &request, &mut operation)?;
            match Fault::check(answer.status.as_ref()) {
                Err(fault) if fault.kind != Kind::TimedOut => Err(fault),
                Ok(()) if answer.result.is_none() => Err(Kind::Transient.because("its answer holds no result")),
                _ => Ok(answer),
            }
        })
    }

    /// `operation` names the run for as long as the server has it, so that the next attempt joins it again.
    fn run_to_end(
        &self,
        context: &Context,
        request: &api::ExecuteRequest,
        operation: &mut Option<String>,
    ) -> Result<api::ExecuteResponse> {
        loop {
            let call = match operation.clone() {
                None => self.channel.send(context, method!("Execution/Execute"), request)?,
                Some(name) => self.channel.send(
                    context,
                    method!("Execution/WaitExecution"),
                    &api::WaitExecutionRequest { name },
                )?,
            };
            let started = std::time::Instant::now();
            let mut has_news = false;
            let fault = match self.follow(context, call, operation, &mut has_news) {
                Ok(done) => {
                    *operation = None;
                    Fault::check(done.error.as_ref())?;
                    return Ok(api::ExecuteResponse::decode(done.response.unwrap_or_default().value)?);
                }
                Err(fault) => fault,
            };
            match fault.kind {
                // Proxies end long calls. That is no failure, however often it happens.
                Kind::Transient if has_news && started.elapsed().as_secs() >= 1 => {}
                Kind::Missing | Kind::Refused | Kind::LostInput if operation.take().is_some() => {
                    return Err(Kind::Transient.because(fault));
                }
                _ => return Err(fault),
            }
        }
    }

    fn follow(
        &self,
        context: &Context,
        mut call: Call,
        operation: &mut Option<String>,
        has_news: &mut bool,
    ) -> Result<api::Operation> {
        loop {
            match call.receive::<api::Operation>() {
                Ok(Some(update)) if update.done => return Ok(update),
                Ok(Some(update)) => {
                    *has_news = !update.name.is_empty();
                    *operation = has_news.then_some(update.name);
                }
                Ok(None) => return Err(Kind::Transient.because("it stopped reporting on the action")),
                // An action may take hours in silence. It is enough that the server still answers.
                Err(fault) if fault.kind == Kind::Silent => {
                    self.ask_for_abilities(context).map_err(Fault::final_word)?;
                }
                Err(fault) => return Err(fault),
            }
        }
    }
}
