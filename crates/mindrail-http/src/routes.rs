//! `POST /v0.1/commands/{Command}` and `POST /v0.1/queries/{Query}`.

use axum::response::{IntoResponse, Response};
use mindrail_application::{Application, CancellationToken};
use mindrail_protocol::{self as protocol, Echo, Operation, OperationKind, nearest};

use crate::{Admitted, Cause, Endpoint, Rejection, Report, Transport, envelope, json_reply};

pub(crate) struct Routes {
    application: Application,
}

impl Routes {
    pub(crate) fn new(application: Application) -> Self {
        Self { application }
    }
}

impl Endpoint for Routes {
    const TRANSPORT: Transport = Transport::Http;

    fn operation(&self, path: &str) -> Option<Operation> {
        let (kind, name) = split(path)?;
        Operation::named(name).filter(|operation| operation.kind() == kind)
    }

    fn reject(&self, rejection: Rejection) -> Response {
        rejection.into_response()
    }

    async fn serve(&self, request: Admitted, report: &mut Report) -> Response {
        let path = request.head.uri.path();
        let routed = report.operation.ok_or_else(|| unknown_route(path));
        let (reply, response) = match routed.and_then(|it| request.require_json().map(|()| it)) {
            Ok(operation) => {
                let cancel = CancellationToken::new();
                let leaving = cancel.clone().drop_guard();
                let Admitted { principal, body, .. } = &request;
                let response = self.application.call(principal, operation, body, cancel).await;
                leaving.disarm();
                (envelope(&response), response)
            }
            Err(rejection) => {
                let kind = split(path).map_or(OperationKind::Query, |(kind, _)| kind);
                rejected(Echo::salvage(kind, &request.body), rejection)
            }
        };
        report.answered(response);
        reply
    }
}

/// The protocol's error envelope, under the rejection's status.
impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        rejected(Echo::default(), self).0
    }
}

fn split(path: &str) -> Option<(OperationKind, &str)> {
    match path.strip_prefix("/v0.1/")?.split_once('/')? {
        ("commands", name) => Some((OperationKind::Command, name)),
        ("queries", name) => Some((OperationKind::Query, name)),
        _ => None,
    }
}

fn rejected(echo: Echo, rejection: Rejection) -> (Response, protocol::Response) {
    let status = rejection.status();
    let response = protocol::Response::new(echo, Err(rejection.error));
    (json_reply(status, response.outcome.as_ref().err(), response.to_json()), response)
}

/// Repeats nothing of the path, so the answer is bounded whatever was asked.
fn unknown_route(path: &str) -> Rejection {
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let names = Operation::ALL.iter().map(|operation| operation.name());
    Cause::Route.because(match nearest(name, names).and_then(Operation::named) {
        Some(operation) => format!("No such operation. Did you mean {}?", operation.path()),
        None => "No such operation. Use /v0.1/commands/{Command} or /v0.1/queries/{Query}.".into(),
    })
}
