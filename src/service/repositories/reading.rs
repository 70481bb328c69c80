//! What the deliveries of the branch and of pull requests share: from a stack at a commit to its plan.

use std::collections::BTreeSet;

use crate::domain::{
    Actor, BindingId, BindingRecord, Delivery, DeliveryCause, DeliveryStatus, NewPlan, PlanId, Provenance, Ref,
    Requester, Stack, StackRecord, StacksFile, StacksSettings, Standing, Workspace,
};
use crate::engine::PlanOptions;
use crate::forge::{CommitId, ForgeError, ForgeErrorKind, Repository};
use crate::lang::{Documents, keep_given_values};
use crate::model::FilePath;
use crate::modules::ModuleErrorKind;
use crate::render::counted;
use crate::service::handle::Service;
use crate::service::jobs::attempts::isolated;
use crate::service::oidc::issuer::Purpose;
use crate::store::{NewStack, RefMove, StoreError};

/// How often a delivery waits for a forge whose API lags behind its webhook, which takes about a minute in all.
const MAX_LAGS: i32 = 6;
/// How often it waits for a module's host, before the stack fails with the cause.
const MAX_MODULE_RETRIES: i32 = 3;

/// One attempt at a delivery.
pub struct Reading<'a> {
    pub service: &'a Service,
    pub bound: &'a BindingRecord,
    pub repository: Repository,
    pub delivery: &'a Delivery,
}

/// Why an attempt has no outcome.
pub enum Setback {
    Forge(ForgeError),
    Store(StoreError),
    /// Something that is likely to pass soon, for this reason.
    Wait(String),
    /// Another worker has moved the ref meanwhile.
    Overtaken,
}

pub struct Outcome {
    pub status: DeliveryStatus,
    pub commit: Option<CommitId>,
    pub detail: Option<String>,
    pub plan_id: Option<PlanId>,
}

/// A stack at one commit.
pub struct Inspection {
    pub paths: Vec<FilePath>,
    /// Its documents, or why they cannot be used. `None` where none of its files has changed.
    pub documents: Option<Result<Documents, String>>,
}

impl From<ForgeError> for Setback {
    fn from(error: ForgeError) -> Self {
        Self::Forge(error)
    }
}

impl From<StoreError> for Setback {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl Outcome {
    pub fn skipped(commit: Option<&CommitId>, reason: &str) -> Self {
        Self {
            status: DeliveryStatus::Skipped,
            commit: commit.cloned(),
            detail: Some(reason.to_owned()),
            plan_id: None,
        }
    }
}

/// Whether the forge may still be catching up with the webhook.
pub fn may_lag(delivery: &Delivery) -> bool {
    delivery.notice.cause == DeliveryCause::Webhook && delivery.failures < MAX_LAGS
}

/// The file, or what is wrong with it.
pub async fn read_stacks_file(
    repository: &Repository,
    commit: &CommitId,
    path: &FilePath,
) -> Result<Result<StacksFile, String>, ForgeError> {
    match repository.file(commit, path).await {
        Ok(Some(content)) => Ok(StacksFile::parse(path, &content)),
        Ok(None) => Ok(Err(format!("The commit {:.12} has no file {path}.", commit.as_str()))),
        Err(error @ ForgeError { kind: ForgeErrorKind::Content, .. }) => Ok(Err(format!("{error}."))),
        Err(error) => Err(error),
    }
}

impl Service {
    /// The stacks of a file that may be followed, and why each other one may not.
    pub(super) async fn sort_stacks<'a>(
        &self,
        binding: Option<BindingId>,
        settings: &StacksSettings,
        file: &'a StacksFile,
        is_by_admin: bool,
    ) -> Result<(Vec<NewStack<'a>>, Vec<String>), StoreError> {
        let standings = self.store.standings(binding, &Vec::from_iter(file.0.keys().cloned())).await?;
        let (mut accepted, mut refusals) = (Vec::new(), Vec::new());
        for ((name, stack), standing) in file.0.iter().zip(standings) {
            match settings.refusal(name, standing, is_by_admin) {
                Some(refusal) => refusals.push(refusal),
                None => accepted.push(NewStack { name, stack, standing }),
            }
        }
        Ok((accepted, refusals))
    }

    /// Finds out what each stack is made from on the branch, where that is not known yet.
    pub(super) async fn learn_paths(
        &self,
        repository: &Repository,
        commit: &CommitId,
        stacks: &mut [StackRecord],
    ) -> Result<(), Setback> {
        for record in stacks.iter_mut().filter(|record| record.paths.is_none()) {
            let paths = match repository.check_out(commit, &record.stack).await {
                Ok(checkout) => checkout.paths(),
                Err(ForgeError { kind: ForgeErrorKind::Content, .. }) => continue,
                Err(error) => return Err(error.into()),
            };
            self.store.put_paths(record.workspace_id, record.paths.insert(paths)).await?;
        }
        Ok(())
    }
}

impl Reading<'_> {
    /// Waits while the forge still has the commit that the webhook has called outdated.
    pub fn require_current(&self, commit: &CommitId) -> Result<(), Setback> {
        if self.delivery.notice.outdated.as_deref() == Some(commit.as_str()) && may_lag(self.delivery) {
            return Err(Setback::Wait("the forge does not show the push yet".to_owned()));
        }
        Ok(())
    }

    /// The commit's stacks file, or what is wrong with it. A stack with a new name would create all its objects again.
    pub async fn read_own_file(
        &self,
        settings: &StacksSettings,
        commit: &CommitId,
    ) -> Result<Result<StacksFile, String>, Setback> {
        let (store, read) = (&self.service.store, read_stacks_file(&self.repository, commit, &settings.file).await?);
        let Ok(file) = &read else { return Ok(read) };
        for old in store.stacks(self.bound.id).await?.iter().filter(|old| !file.0.contains_key(&old.workspace)) {
            let is_alike = |new: &Stack| (&new.folder, &new.var_files) == (&old.stack.folder, &old.stack.var_files);
            let names = Vec::from_iter(file.0.iter().filter(|(_, new)| is_alike(new)).map(|(name, _)| name.clone()));
            let standings = store.standings(Some(self.bound.id), &names).await?;
            if let Some((new, _)) = names.iter().zip(standings).find(|(_, standing)| *standing == Standing::New)
                && store.workspace(old.workspace_id).await?.documents.is_some()
            {
                let old = &old.workspace;
                return Ok(Err(format!(
                    "\"{new}\" takes the place of \"{old}\", and would create its objects again.\nKeep the name, or \
                     first give \"{new}\" the state with `trueup state pull` and `trueup state push`."
                )));
            }
        }
        Ok(read)
    }

    /// Reads a stack's files, unless none of them is among `changed`. Without `changed`, it always reads them.
    pub async fn inspect(
        &self,
        workspace: &Workspace,
        stack: &Stack,
        commit: &CommitId,
        changed: Option<&BTreeSet<FilePath>>,
    ) -> Result<Inspection, Setback> {
        let (mut paths, mut has_remote_modules) = (Vec::new(), false);
        let read = async {
            let checkout = self.repository.check_out(commit, stack).await?;
            (paths, has_remote_modules) = (checkout.paths(), checkout.may_call_remote_modules());
            match changed {
                Some(changed) if !checkout.has_any_of(changed) => Ok(None),
                _ => checkout.into_documents().await.map(Some),
            }
        };
        let documents = match read.await {
            Ok(None) => None,
            Ok(Some(documents)) => Some(self.complete(workspace, documents, has_remote_modules).await?),
            Err(error @ ForgeError { kind: ForgeErrorKind::Content, .. }) => Some(Err(error.to_string())),
            Err(error) => return Err(error.into()),
        };
        Ok(Inspection { paths: if paths.is_empty() { stack.own_paths() } else { paths }, documents })
    }

    /// Adds the workspace's values and then the remote modules, whose sources may depend on those.
    async fn complete(
        &self,
        workspace: &Workspace,
        documents: Documents,
        has_remote_modules: bool,
    ) -> Result<Result<Documents, String>, Setback> {
        let service = self.service;
        let documents = service.with_settled_paths(workspace, documents).await?;
        let mut documents = service.with_stored_variables(workspace, documents).await?;
        if let Some(applied) = workspace.documents {
            let earlier = service.store.given_variables(workspace.id, applied).await?;
            tokio::task::block_in_place(|| keep_given_values(&mut documents, earlier));
        }
        if !has_remote_modules {
            return Ok(Ok(documents));
        }
        let variables = service.process_variables(workspace, Purpose::Read).await?;
        let variables =
            variables.iter().filter_map(|(name, value)| Some((name.to_string(), value.as_str()?.to_owned())));
        let transport = self.repository.module_transport(variables.collect());
        match isolated(async move || transport.add_modules(documents).await).await {
            Ok(Err(error))
                if error.kind == ModuleErrorKind::Unavailable && self.delivery.failures < MAX_MODULE_RETRIES =>
            {
                Err(Setback::Wait("the host of a module does not answer".to_owned()))
            }
            Ok(fetched) => Ok(fetched.map_err(|error| error.detail)),
            Err(panic) => Ok(Err(panic.to_string())),
        }
    }

    pub async fn new_plan(
        &self,
        workspace: Workspace,
        documents: Result<Documents, String>,
        commit: &CommitId,
        author: Option<String>,
    ) -> Result<Result<NewPlan, String>, StoreError> {
        let documents = match documents {
            Ok(documents) => documents,
            Err(problem) => return Ok(Err(problem)),
        };
        let origin = match documents.root.as_str() {
            "" => self.repository.name.clone(),
            folder => format!("{}//{folder}", self.repository.name),
        };
        let provenance =
            Provenance { commit: Some(commit.to_string()), origin: Some(origin), pull_request: None, author };
        self.service.new_plan(workspace, documents, PlanOptions::default(), provenance).await.map(Ok)
    }

    /// A move to `commit` that plans nothing yet.
    pub fn move_to(&self, commit: &CommitId) -> RefMove {
        let notice = &self.delivery.notice;
        let actor = match notice.cause {
            DeliveryCause::Webhook | DeliveryCause::Comment => {
                Actor::without_token(&notice.sender, self.bound.binding.forge)
            }
            cause => Actor::without_token(&notice.sender, cause),
        };
        let requester = Requester { actor, idempotency_key: None };
        RefMove {
            commit: commit.to_string(),
            is_base: true,
            problem: None,
            notes: Vec::new(),
            heads: Vec::new(),
            requester,
        }
    }

    /// Stores the move. The viewers of every stack see the outcome, so it names none unless it is for one alone.
    pub async fn finish(&self, from: &Ref, commit: &CommitId, to: RefMove) -> Result<Outcome, Setback> {
        let (store, has_problem) = (&self.service.store, to.problem.is_some());
        let moved = BTreeSet::from_iter(to.heads.iter().map(|head| head.workspace));
        if !store.move_ref(from, to).await? {
            return Err(Setback::Overtaken);
        }
        store.release_plans().await?;
        let mut heads = store.heads(from.id).await?;
        heads.retain(|head| moved.contains(&head.workspace_id));
        let named = &self.delivery.notice.stacks;
        let own = heads.iter().find(|head| self.bound.stacks.is_none() || *named == [head.workspace.clone()]);
        let failures = heads.iter().filter(|head| head.problem.is_some()).count();
        let (status, detail) = match own {
            Some(head) if head.problem.is_none() => (DeliveryStatus::Planned, None),
            Some(head) => (DeliveryStatus::Failed, head.problem.clone()),
            None if has_problem => (DeliveryStatus::Failed, Some("the stacks file has a problem".to_owned())),
            None if failures > 0 => {
                (DeliveryStatus::Failed, Some(format!("{} cannot be read", counted(failures, "stack"))))
            }
            None if !heads.is_empty() => (DeliveryStatus::Planned, Some(counted(heads.len(), "stack").to_string())),
            None if self.bound.stacks.is_some() => return Ok(Outcome::skipped(Some(commit), "no stack has changed")),
            None => return Ok(Outcome::skipped(Some(commit), "none of the workspace's files has changed")),
        };
        Ok(Outcome { status, commit: Some(commit.clone()), detail, plan_id: own.and_then(|head| head.plan_id) })
    }
}
