//! Facts about the SDK that the adapter rests on.

use std::task::{Context, Waker};

use axum::body::Body;
use mindrail_mcp::refusals::{Channel, Era, Mode};
use rmcp::transport::streamable_http_server::{
    StreamableHttpService, session::never::NeverSessionManager,
};
use serde_json::json;
use tower::Service;

use super::{
    bare::{Bare, NO_ROOM, channel},
    puppet::{PANIC, Puppet},
};
use crate::{message::answer_in, soon};

#[tokio::test]
async fn a_handlers_code_arrives_unchanged_but_for_a_missing_resource() {
    let bare = Bare::new(Mode::Stateless);
    for (code, inline) in [
        (-32000, (-32000, 200)),
        (-32002, (-32602, 200)),
        (-32020, (-32020, 400)),
        (-32021, (-32021, 400)),
        (-32022, (-32022, 400)),
        (-32600, (-32600, 200)),
        (-32601, (-32601, 404)),
        (-32602, (-32602, 200)),
        (-32603, (-32603, 200)),
        (429, (429, 200)),
    ] {
        for (era, (arrives, status)) in [(Era::Handshake, (code, 200)), (Era::Inline, inline)] {
            let reply =
                bare.post(bare.message(era, "resources/read").await.with("x-act", code)).await;
            assert_eq!(channel(&reply), Some(Channel::Rpc(arrives, status)), "{code} in era {era}");
        }
    }
}

#[tokio::test]
async fn the_sdk_sheds_no_load_and_a_failing_factory_is_a_500_with_its_text() {
    let sessions = std::sync::Arc::<NeverSessionManager>::default();
    let mut service =
        StreamableHttpService::new(|| Ok(Puppet::default()), sessions, Default::default());
    let _unanswered: Vec<_> =
        (0..1000).map(|_| service.call(http::Request::new(Body::empty()))).collect();
    let context = &mut Context::from_waker(Waker::noop());
    assert!(Service::<http::Request<Body>>::poll_ready(&mut service, context).is_ready());

    let bare = Bare::new(Mode::Stateless);
    bare.shed();
    for era in Era::ALL {
        let reply = bare.post(bare.message(era, "tools/call").await).await;
        assert_eq!((reply.status, reply.header("retry-after")), (500, None));
        assert!(reply.body.contains(NO_ROOM));
    }
}

#[tokio::test]
async fn a_handlers_panic_leaks_nothing_and_leaves_the_server_up() {
    for mode in Mode::ALL {
        for era in Era::ALL {
            let bare = Bare::new(mode);
            let call = bare.message(era, "tools/call").await;
            let reply = bare.post(call.clone().with("x-act", "panic")).await;
            assert_eq!(channel(&reply), Some(Channel::Rpc(-32603, 200)));
            assert!(!reply.body.contains(PANIC));
            assert_eq!(channel(&bare.post(call).await), None);
        }
    }
}

#[tokio::test]
async fn a_disconnect_reaches_a_live_handler_as_a_cancellation() {
    for era in Era::ALL {
        let bare = Bare::new(Mode::Stateless);
        let call = bare.message(era, "tools/call").await.with("x-act", "hang");
        // Dropping the request's future is what hyper does when its connection closes.
        tokio::select! {
            reply = bare.post(call) => panic!("{reply:?}"),
            () = bare.puppet.hanging.notified() => assert!(!bare.puppet.noticed.is_cancelled()),
        }
        soon(bare.puppet.noticed.cancelled()).await;
    }
}

#[tokio::test]
async fn listening_is_refused_or_ends_with_a_result_or_a_closed_stream() {
    let bare = Bare::new(Mode::Stateless);
    let listen = async |era| bare.message(era, "subscriptions/listen").await;
    assert_eq!(
        channel(&bare.post(listen(Era::Handshake).await).await),
        Some(Channel::Rpc(-32601, 200))
    );
    let mut unaccepted = listen(Era::Inline).await;
    unaccepted.json["params"]["notifications"] = json!({});
    assert_eq!(channel(&bare.post(unaccepted).await), Some(Channel::Rpc(-32601, 404)));

    let ended = bare.post(listen(Era::Inline).await).await;
    assert!(ended.body.contains("notifications/subscriptions/acknowledged"));
    assert_eq!(answer_in(&ended.body)["result"]["resultType"], "complete");
    let stopped = bare.interrupt(listen(Era::Inline).await, async { bare.stop.cancel() }).await;
    assert_eq!(channel(&stopped), Some(Channel::ClosedStream));
}
