//! `ctx.actions.template_dict()`

use std::sync::Arc;

use braze_core::{Name, Result, name};
use braze_starlark::{AnyDepset, Args, Callable, Object, Thread, methods};
use parking_lot::Mutex;

use super::args_vector::{Template, mapped_words, remove_repeats};

#[derive(Default)]
pub struct TemplateDict(Mutex<Vec<(Name, Name)>>);

impl TemplateDict {
    pub fn entries(&self) -> Vec<(Name, Name)> {
        self.0.lock().clone()
    }

    fn add(self: &Arc<Self>, _: &mut Thread, mut args: Args) -> Result<Arc<Self>> {
        let entry = (args.required("key")?, args.required("value")?);
        args.finish()?;
        self.0.lock().push(entry);
        Ok(self.clone())
    }

    fn add_joined(self: &Arc<Self>, thread: &mut Thread, mut args: Args) -> Result<Arc<Self>> {
        let key = args.required("key")?;
        let values: AnyDepset = args.required("values")?;
        let separator: String = args.named_required("join_with")?;
        let Callable(map_each) = args.named_required("map_each")?;
        let uniquify = args.named_or("uniquify", false)?;
        let template = Template::named(&mut args, "format_joined")?;
        args.ignore(&["allow_closure"]);
        args.finish()?;
        let mut words = Vec::new();
        for value in values.to_vec() {
            words.extend(mapped_words(thread.call(&map_each, [value], Vec::new())?)?);
        }
        if uniquify {
            remove_repeats(&mut words);
        }
        self.0.lock().push((key, name(&Template::apply(template.as_ref(), words.join(&separator)))));
        Ok(self.clone())
    }
}

impl Object for TemplateDict {
    fn type_name(&self) -> &'static str {
        "TemplateDict"
    }

    methods!(add, add_joined);
}
