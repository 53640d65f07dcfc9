//! A remote server behind the dispatcher port.

use mindrail_application::{CancellationToken, Dispatcher, async_trait};
use mindrail_protocol::{Echo, ErrorCode, Principal, ProtocolError, Request, Response};

use crate::Client;

/// Requests go out under the client's own token, and the server binds their claims to that.
#[async_trait]
impl Dispatcher for Client {
    async fn dispatch(
        &self,
        _: &Principal,
        request: Request,
        cancel: CancellationToken,
    ) -> Response {
        let echo = Echo::of(&request);
        let command_id = request.command_id.clone();
        let cause = match cancel.run_until_cancelled(self.send(request)).await {
            // An id that the client made up, and its replays, are not the caller's concern.
            Some(Ok(response)) if command_id.is_none() => {
                return Response::new(echo, response.outcome);
            }
            Some(Ok(response)) => return Response { command_id, ..response },
            Some(Err(error)) => error.to_string(),
            None => "The call was cancelled.".into(),
        };
        Response::new(echo, Err(ProtocolError::new(ErrorCode::Unavailable, cause)))
    }
}
