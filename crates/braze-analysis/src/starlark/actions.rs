//! `ctx.actions`, and its methods that declare and write files. Those that run commands are in [`super::run`].

use std::sync::Arc;

use braze_core::{Artifact, ArtifactKind, Depset, Name, Result, bail, name, paths};
use braze_graph::{ActionKind, Content, LinkTarget};
use braze_starlark::{Args, Object, Printer, Root, Thread, Value, methods, text};

use super::args::ArgsValue;
use super::named_files;
use super::template_dict::TemplateDict;
use crate::RuleContext;
use crate::providers::StringMap;

pub struct ActionsValue(pub Arc<RuleContext>);

impl ActionsValue {
    pub(super) fn ctx(&self) -> Result<&RuleContext> {
        self.0.check_is_running().map(|()| &*self.0)
    }

    fn declare(&self, mut args: Args, kind: ArtifactKind) -> Result<Artifact> {
        let filename: String = args.required("filename")?;
        let sibling: Option<Artifact> = args.named("sibling")?;
        args.finish()?;
        let package = self.0.label.package_id().output_path();
        let folder = sibling.map_or(package.as_str(), |sibling| paths::dirname(sibling.root_relative()));
        let path = paths::normalize(&paths::join(folder, &filename));
        let relative =
            paths::strip_folder(&path, &package).map_or_else(|| paths::relative_to(&path, &package), Into::into);
        let file = self.0.declare(&self.0.check_output_name(&relative)?, kind);
        self.ctx()?.expect_action_for(file);
        Ok(file)
    }

    fn declare_file(&self, _: &mut Thread, args: Args) -> Result<Artifact> {
        self.declare(args, ArtifactKind::File)
    }

    fn declare_directory(&self, _: &mut Thread, args: Args) -> Result<Artifact> {
        self.declare(args, ArtifactKind::Tree)
    }

    fn declare_symlink(&self, _: &mut Thread, args: Args) -> Result<Artifact> {
        self.declare(args, ArtifactKind::Symlink)
    }

    /// A file anywhere below an output root, which several targets may make in the same way.
    fn declare_shareable(&self, mut args: Args, kind: ArtifactKind) -> Result<Artifact> {
        let path = paths::normalize(&args.required::<String>("path")?);
        let root = args.optional::<Arc<Root>>("artifact_root")?.map_or(self.0.bin_dir(), |root| root.0);
        args.finish()?;
        if path.is_empty() || paths::escapes(&path) {
            bail!("the output artifact '{path}' is not under {root}");
        }
        Ok(Artifact::generated(&root, &path, kind, self.ctx()?.label))
    }

    fn declare_shareable_artifact(&self, _: &mut Thread, args: Args) -> Result<Artifact> {
        self.declare_shareable(args, ArtifactKind::File)
    }

    fn declare_shareable_directory(&self, _: &mut Thread, args: Args) -> Result<Artifact> {
        self.declare_shareable(args, ArtifactKind::Tree)
    }

    fn args(&self, _: &mut Thread, args: Args) -> Result<ArgsValue> {
        args.finish().map(|()| ArgsValue::default())
    }

    fn template_dict(&self, _: &mut Thread, args: Args) -> Result<TemplateDict> {
        args.finish().map(|()| TemplateDict::default())
    }

    fn do_nothing(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        args.named_required::<Name>("mnemonic")?;
        named_files(&mut args, "inputs")?;
        args.finish()
    }

    fn write(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        let output = args.required("output")?;
        let content: Value = args.required("content")?;
        let executable = args.or("is_executable", false)?;
        let mnemonic = args.named_or("mnemonic", name!("FileWrite"))?;
        args.ignore(&["execution_requirements"]);
        args.finish()?;
        let (content, inputs) = match content.downcast::<ArgsValue>() {
            Some(words) => (Content::Arguments(words.words(), words.format()), words.directories()),
            None => (Content::Bytes(text::to_bytes(&content.unpack::<String>("content")?).into()), Depset::empty()),
        };
        let kind = ActionKind::Write { content, executable };
        self.ctx()?.register(mnemonic, name!("Writing file %{output}"), inputs, vec![output], kind);
        Ok(())
    }

    fn expand_template(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        let template = args.named_required("template")?;
        let output = args.named_required("output")?;
        let mut substitutions: StringMap = args.named_or_default("substitutions")?;
        let executable = args.named_or("is_executable", false)?;
        for (key, value) in args.named::<Arc<TemplateDict>>("computed_substitutions")?.iter().flat_map(|d| d.entries())
        {
            if substitutions.insert(key, value).is_some() {
                bail!("Multiple entries with same key: {key}");
            }
        }
        args.finish()?;
        let kind = ActionKind::Template { substitutions: substitutions.into_iter().collect(), executable };
        let progress = name!("Expanding template %{output}");
        self.ctx()?.register(name!("TemplateExpand"), progress, Depset::single(template), vec![output], kind);
        Ok(())
    }

    fn symlink(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        let output: Artifact = args.required("output")?;
        let target_file: Option<Artifact> = args.optional("target_file")?;
        let target_path: Option<Name> = args.optional("target_path")?;
        let executable = args.or("is_executable", false)?;
        args.ignore(&["progress_message", "target_type", "use_exec_root_for_source"]);
        args.finish()?;
        match (target_file, target_path, output.kind() == ArtifactKind::Symlink) {
            (Some(target), None, false) if target.is_source() || target.is_tree() == output.is_tree() => {
                self.ctx()?.symlink(output, target, executable);
            }
            (Some(_), None, false) => {
                bail!("symlink() needs \"output\" and \"target_file\" to be both files or both directories")
            }
            (None, Some(path), true) => {
                let (progress, kind) =
                    (name!("Creating symlink %{output}"), ActionKind::Symlink(LinkTarget::Path(path)));
                self.ctx()?.register(name!("UnresolvedSymlink"), progress, Depset::empty(), vec![output], kind);
            }
            (Some(_), None, true) => {
                bail!("symlink() with \"target_file\" needs an \"output\" from declare_file() or declare_directory()")
            }
            (None, Some(_), false) => {
                bail!("symlink() with \"target_path\" needs an \"output\" from declare_symlink()")
            }
            _ => bail!("Exactly one of \"target_file\" and \"target_path\" is required"),
        }
        Ok(())
    }
}

impl Object for ActionsValue {
    fn type_name(&self) -> &'static str {
        "actions"
    }

    methods!(
        args,
        declare_directory,
        declare_file,
        declare_shareable_artifact,
        declare_shareable_directory,
        declare_symlink,
        do_nothing,
        expand_template,
        map_directory,
        run,
        run_shell,
        symlink,
        template_dict,
        write,
    );

    fn write_repr(&self, out: &mut Printer) {
        out.format(format_args!("actions for<rule context for {}>", self.0.label));
    }
}
