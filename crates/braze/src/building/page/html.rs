//! Markup that text can enter only by being escaped.

#[derive(Default)]
pub struct Html(String);

impl Html {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

pub fn sequence(parts: impl IntoIterator<Item = Html>) -> Html {
    parts.into_iter().collect()
}

pub fn text(text: impl AsRef<str>) -> Html {
    Html(braze_core::text::escape_markup(text.as_ref()))
}

pub fn element(tag: &'static str, attributes: &[(&'static str, &str)], contents: Html) -> Html {
    let attributes: String = attributes.iter().map(|(name, value)| format!(" {name}=\"{}\"", text(value).0)).collect();
    Html(format!("<{tag}{attributes}>{}</{tag}>", contents.0))
}

/// The columns after the first `names` hold numbers. Without rows it is nothing at all.
pub fn table<const N: usize>(headings: [&str; N], names: usize, rows: impl Iterator<Item = [String; N]>) -> Html {
    let row = |tag, cells: [String; N]| {
        let cell = |(column, cell)| element(tag, if column < names { &[] } else { &[("class", "number")] }, text(cell));
        element("tr", &[], cells.into_iter().enumerate().map(cell).collect())
    };
    let body: Html = rows.map(|cells| row("td", cells)).collect();
    if body.is_empty() { body } else { element("table", &[], sequence([row("th", headings.map(str::to_owned)), body])) }
}

pub fn document(title: &str, style: &'static str, body: Html) -> String {
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{}</title>\n<style>\n{style}</style>\n<body>{}</body>\n</html>\n",
        text(title).0,
        body.0
    )
}
