//! `repository_ctx`.

use std::ops::Deref;
use std::sync::Arc;

use braze_core::{Name, Result, name};
use braze_starlark::{Args, Object, Struct, Thread, Value, methods};

use super::Work;
use crate::rule::{self, Spec};

pub struct RepositoryCtx {
    work: Arc<Work>,
    original_name: Name,
    attr: Value,
    os: Value,
}

impl RepositoryCtx {
    pub fn new(work: Arc<Work>, spec: &Spec) -> Self {
        let declared = rule::with_defaults(&spec.rule.attrs, &spec.values).filter(|(attr, _)| attr.name != "name");
        let fields = declared.map(|(attr, value)| (attr.name, value.to_value()));
        let attr = Value::from(Struct::new(fields.chain([(name("name"), work.owner.into())]))).frozen();
        Self { os: work.os(), work, original_name: spec.name, attr }
    }

    /// What it says is about sharing results between workspaces, which braze does not do.
    fn repo_metadata(&self, _: &mut Thread, mut args: Args) -> Result<Value> {
        args.ignore(&["reproducible", "attrs_for_reproducibility"]);
        args.finish().map(|()| Struct::new::<Name>([]).into())
    }
}

impl Deref for RepositoryCtx {
    type Target = Arc<Work>;

    fn deref(&self) -> &Arc<Work> {
        &self.work
    }
}

impl Object for RepositoryCtx {
    fn type_name(&self) -> &'static str {
        "repository_ctx"
    }

    fn get_attr(&self, field: Name) -> Result<Option<Value>> {
        Ok(Some(match field.as_str() {
            "attr" => self.attr.clone(),
            "name" => self.owner.into(),
            "original_name" => self.original_name.into(),
            "os" => self.os.clone(),
            "workspace_root" => self.path_value(self.repos.options.workspace_root.clone()),
            _ => return Ok(None),
        }))
    }

    fn attr_names(&self) -> Vec<Name> {
        ["attr", "name", "original_name", "os", "workspace_root"].map(name).into()
    }

    methods!(
        _copy_given_source = copy_given_source,
        _keep_checkout = keep_checkout,
        _patch_failed = patch_failed,
        _restore_checkout = restore_checkout,
        _skips_patch = skips_patch,
        delete,
        download,
        download_and_extract,
        execute,
        extract,
        file,
        getenv,
        patch,
        path,
        read,
        rename,
        repo_metadata,
        report_progress,
        symlink,
        template,
        watch,
        watch_tree,
        which,
    );
}
