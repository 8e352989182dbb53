//! `PackageSpecificationInfo`, through which a rule can use a package group as a list of who may do something.

use braze_core::{Label, Result};
use braze_load::Loader;
use braze_starlark::{Args, Object, ProviderId, Thread, Value, methods};

use crate::providers::PACKAGE_SPECIFICATION_INFO;

pub struct PackageSpecification {
    pub loader: &'static Loader,
    pub group: Label,
}

impl PackageSpecification {
    fn includes(&self, thread: &mut Thread, args: Args) -> Result<bool> {
        let label = match args.single("target")? {
            Value::Str(text) => thread.parse_label(&text)?,
            other => other.unpack::<Label>("target")?,
        };
        self.loader.groups_contain(vec![self.group], label.package_id())
    }
}

impl Object for PackageSpecification {
    fn type_name(&self) -> &'static str {
        "PackageSpecificationInfo"
    }

    methods!(contains = includes);

    fn provider_id(&self) -> Option<ProviderId> {
        Some(PACKAGE_SPECIFICATION_INFO.id())
    }
}
