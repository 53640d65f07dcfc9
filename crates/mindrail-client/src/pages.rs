//! Reading a list page by page.

use mindrail_protocol::{self as protocol, Cursor, Input, Page, PageLimit};

use crate::{Client, ClientError};

/// A query that returns a list.
pub trait Paged: Input<Output = Page<Self::Item>> + Clone {
    /// What the list holds.
    type Item;

    /// The place from which the query reads.
    fn cursor_mut(&mut self) -> &mut Option<Cursor>;

    /// How many items a page may hold.
    fn limit_mut(&mut self) -> &mut PageLimit;
}

macro_rules! paged {
    ($($query:ident of $item:ident,)+) => {$(
        impl Paged for protocol::$query {
            type Item = protocol::$item;

            fn cursor_mut(&mut self) -> &mut Option<Cursor> {
                &mut self.cursor
            }

            fn limit_mut(&mut self) -> &mut PageLimit {
                &mut self.limit
            }
        }
    )+};
}

paged! {
    ListActiveLeases of Lease,
    ListAgents of Agent,
    ListAuditEvents of AuditEvent,
    ListClaimableTasks of Task,
    ListGoals of Goal,
    ListGoalTasks of Task,
    ListPendingHumanPermissions of PendingRequest,
    ListPermissionDecisions of PermissionDecision,
    ListTaskCheckpoints of Checkpoint,
    ListTokens of Token,
    ListWorkspaces of Workspace,
}

/// The pages of a list that have not been read yet.
#[derive(Debug)]
pub struct Pages<Q> {
    client: Client,
    query: Option<Q>,
}

impl<Q: Paged> Pages<Q> {
    /// The next page's items, or `None` after the last. After an error it asks for the same page.
    pub async fn next(&mut self) -> Result<Option<Vec<Q::Item>>, ClientError> {
        let Some(query) = &mut self.query else { return Ok(None) };
        let page = self.client.call(query.clone()).await?;
        match page.next_cursor {
            Some(cursor) => *query.cursor_mut() = Some(cursor),
            None => self.query = None,
        }
        Ok(Some(page.items))
    }
}

impl Client {
    /// The pages of a list, each as large as the server allows, whatever `query`'s limit says.
    pub fn pages<Q: Paged>(&self, mut query: Q) -> Pages<Q> {
        *query.limit_mut() = PageLimit::MAX;
        Pages { client: self.clone(), query: Some(query) }
    }

    /// Every item of a list.
    pub async fn all<Q: Paged>(&self, query: Q) -> Result<Vec<Q::Item>, ClientError> {
        let mut pages = self.pages(query);
        let mut items = Vec::new();
        while let Some(page) = pages.next().await? {
            items.extend(page);
        }
        Ok(items)
    }

    /// The first item of a list that is wanted. No page after its own is read.
    pub async fn find<Q: Paged>(
        &self,
        query: Q,
        mut is_wanted: impl FnMut(&Q::Item) -> bool,
    ) -> Result<Option<Q::Item>, ClientError> {
        let mut pages = self.pages(query);
        while let Some(page) = pages.next().await? {
            if let Some(item) = page.into_iter().find(&mut is_wanted) {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }
}
