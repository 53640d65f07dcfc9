//! Waiting for a human.

use mindrail_client::{Client, ClientError};
use mindrail_protocol::{
    AwaitPermission, Details, ErrorCode, Fence, PermissionDecision, RequestId, WaitSeconds,
};

/// Waits, for as long as the lease lasts, until a request is allowed or denied.
pub async fn await_decision(
    client: &Client,
    fence: &Fence,
    request_id: &RequestId,
) -> Result<PermissionDecision, ClientError> {
    let wait = AwaitPermission { request_id: request_id.clone(), wait_seconds: WaitSeconds::MAX };
    loop {
        let error = match client.call(fence.with(wait.clone())).await {
            Ok(allowed) => return Ok(allowed.decision),
            Err(error) => error,
        };
        match (error.code(), error.refusal().and_then(|refusal| refusal.details.as_deref())) {
            (Some(ErrorCode::HumanDecisionRequired), _) => {}
            (Some(ErrorCode::PermissionDenied), Some(Details::Decision { decision })) => {
                return Ok(decision.clone());
            }
            _ => return Err(error),
        }
    }
}
