//! The cases in a test's `test.xml`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

pub struct Case {
    /// With its class before it, if it has one.
    pub name: String,
    pub outcome: CaseOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CaseOutcome {
    Passed,
    Skipped,
    Failed,
}

/// A test may have died while writing, so the cases before any damage count.
pub fn read(report: &Path) -> Vec<Case> {
    File::open(report).map_or(Vec::new(), |file| parse(BufReader::new(braze_core::text::decoder(file))))
}

fn parse(text: impl BufRead) -> Vec<Case> {
    let mut reader = Reader::from_reader(text);
    reader.config_mut().expand_empty_elements = true;
    let mut cases = Vec::new();
    let mut open: Option<Case> = None;
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(element)) => match (element.local_name().as_ref(), &mut open) {
                ("testcase", _) => open = Some(case(&element)),
                ("failure" | "error", Some(case)) => case.outcome = CaseOutcome::Failed,
                ("skipped", Some(case)) if case.outcome == CaseOutcome::Passed => case.outcome = CaseOutcome::Skipped,
                _ => {}
            },
            Ok(Event::End(element)) if element.local_name().as_ref() == "testcase" => cases.extend(open.take()),
            Ok(Event::Eof) | Err(_) => return cases,
            Ok(_) => {}
        }
    }
}

fn case(element: &BytesStart) -> Case {
    let attribute = |name| {
        let attribute = element.try_get_attribute(name).ok()??;
        Some(attribute.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
    };
    let names: Vec<String> =
        ["classname", "name"].into_iter().filter_map(attribute).filter(|it| !it.is_empty()).collect();
    let has_run = attribute("status").is_none_or(|status| status != "notrun");
    Case { name: names.join("."), outcome: if has_run { CaseOutcome::Passed } else { CaseOutcome::Skipped } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_elements_count_up_to_any_damage() {
        let text = r#"<testsuite><!-- <testcase name="comment"/> -->
            <testcase name="a&lt;b&#62;" classname='S'><failure/></testcase>
            <testcase name='quiet'><system-out><![CDATA[<failure> <testcase>]]></system-out></testcase>
            <testcase name="off" status="notrun"/><testcase name="skips"><skipped/></testcase>
            <testcase name="cut"#;
        let cases: Vec<_> =
            parse(text.as_bytes()).iter().map(|case| format!("{} {:?}", case.name, case.outcome)).collect();
        assert_eq!(cases, ["S.a<b> Failed", "quiet Passed", "off Skipped", "skips Skipped"]);
    }
}
