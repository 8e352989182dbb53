//! A wheel's file name: `DISTRIBUTION-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl`, where dots part several tags.

use crate::audit::Tag;

pub(crate) struct WheelName {
    pub distribution: String,
    /// The distribution, the version and the build.
    release: String,
    pythons: String,
    abis: String,
    platforms: String,
}

impl WheelName {
    pub fn parse(file_name: &str) -> Option<WheelName> {
        let parts: Vec<_> = file_name.strip_suffix(".whl")?.split('-').collect();
        let (release, [pythons, abis, platforms]) = parts.split_last_chunk()?;
        (2..=3).contains(&release.len()).then(|| WheelName {
            distribution: release[0].to_owned(),
            release: release.join("-"),
            pythons: (*pythons).to_owned(),
            abis: (*abis).to_owned(),
            platforms: (*platforms).to_owned(),
        })
    }

    /// Those of its platforms that are Linux with glibc.
    pub fn tags(&self) -> Vec<Tag> {
        let mut tags: Vec<_> = self.platforms.split('.').filter_map(Tag::parse).collect();
        tags.sort_by_key(|tag| tag.glibc);
        tags.dedup();
        tags
    }

    /// Its platforms, if all are of other systems.
    pub fn foreign_platforms(&self) -> Option<&str> {
        (self.platforms != "any" && self.tags().is_empty()).then_some(&self.platforms)
    }

    pub fn with_tag(&self, tag: &Tag) -> String {
        format!("{}-{}-{}-{}.whl", self.release, self.pythons, self.abis, tag.spellings().join("."))
    }

    /// The `Tag:` lines of the file `WHEEL`, for the name [`Self::with_tag`].
    pub fn tag_lines(&self, tag: &Tag) -> Vec<String> {
        let mut lines = Vec::new();
        for python in self.pythons.split('.') {
            for abi in self.abis.split('.') {
                lines.extend(tag.spellings().iter().map(|platform| format!("Tag: {python}-{abi}-{platform}")));
            }
        }
        lines
    }
}
