//! From the features that a target requests to those that are on.

use braze_core::{Name, NameMap, Result, bail, did_you_mean, error};

use super::Feature;

/// A toolchain's features and action configs, in the order of their flags.
pub(crate) struct FeatureTable {
    features: Vec<Feature>,
    positions: NameMap<usize>,
}

impl FeatureTable {
    pub(crate) fn new(features: Vec<Feature>) -> Result<Self> {
        let mut positions = NameMap::default();
        for (position, feature) in features.iter().enumerate() {
            if positions.insert(feature.name, position).is_some() {
                bail!("invalid toolchain configuration: feature or action config '{}' is defined twice", feature.name);
            }
        }
        for feature in &features {
            let mut referenced = feature.implies.iter().chain(feature.requires.iter().flatten());
            if let Some(unknown) = referenced.find(|name| !positions.contains_key(name)) {
                let hint = did_you_mean(unknown, features.iter().map(|feature| feature.name.as_str()));
                return Err(error!(
                    "invalid toolchain configuration: feature '{unknown}', which '{}' refers to, is not defined",
                    feature.name
                )
                .with_optional_hint(hint));
            }
        }
        Ok(Self { features, positions })
    }

    pub(crate) fn defaults(&self) -> impl Iterator<Item = Name> {
        self.features.iter().filter(|feature| feature.enabled).map(|feature| feature.name)
    }

    /// The features that end up on, in order. Names that the toolchain lacks are ignored.
    pub(crate) fn select(&self, requested: &[Name]) -> Result<Vec<&Feature>> {
        let mut on = vec![false; self.features.len()];
        let mut pending: Vec<usize> = requested.iter().filter_map(|name| self.positions.get(name).copied()).collect();
        while let Some(position) = pending.pop() {
            if !std::mem::replace(&mut on[position], true) {
                pending.extend(self.features[position].implies.iter().map(|implied| self.positions[implied]));
            }
        }
        while let Some(unmet) = (0..on.len()).find(|&i| on[i] && !self.can_stay(&self.features[i], requested, &on)) {
            on[unmet] = false;
        }
        let selected: Vec<_> = self.features.iter().zip(on).filter(|(_, on)| *on).map(|(feature, _)| feature).collect();
        check_provides(&selected)?;
        Ok(selected)
    }

    fn can_stay(&self, feature: &Feature, requested: &[Name], on: &[bool]) -> bool {
        let all_on = |names: &Vec<Name>| names.iter().all(|name| on[self.positions[name]]);
        let is_implied =
            || self.features.iter().zip(on).any(|(other, on)| *on && other.implies.contains(&feature.name));
        (requested.contains(&feature.name) || is_implied())
            && all_on(&feature.implies)
            && (feature.requires.is_empty() || feature.requires.iter().any(all_on))
    }
}

fn check_provides(selected: &[&Feature]) -> Result<()> {
    let mut providers = NameMap::default();
    for feature in selected {
        for symbol in &feature.provides {
            if let Some(other) = providers.insert(*symbol, feature.name) {
                return Err(error!(
                    "Symbol {symbol} is provided by all of the following features: {other} {}",
                    feature.name
                )
                .with_hint(format!("turn one off, as with --features=-{other}")));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use braze_core::name;

    use super::*;

    fn names(text: &str) -> Vec<Name> {
        text.split_whitespace().map(name).collect()
    }

    fn select(requested: &str) -> Result<String> {
        let feature = |text, implies, requires: &[&str], provides| Feature {
            name: name(text),
            implies: names(implies),
            requires: requires.iter().map(|set| names(set)).collect(),
            provides: names(provides),
            ..Feature::default()
        };
        let table = FeatureTable::new(vec![
            feature("a", "", &[], "one"),
            feature("b", "", &[], ""),
            feature("c", "", &[], "one"),
            feature("needy", "", &["a b", "c"], ""),
            feature("top", "needy b", &[], ""),
        ])?;
        Ok(table.select(&names(requested))?.iter().map(|feature| feature.name.as_str()).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn one_met_requirement_is_enough() {
        assert_eq!(select("needy a unknown").unwrap(), "a");
        assert_eq!(select("needy c").unwrap(), "c needy");
        assert_eq!(select("top a").unwrap(), "a b needy top");
    }

    #[test]
    fn a_feature_falls_with_what_it_implies_and_takes_the_rest_along() {
        assert_eq!(select("top").unwrap(), "");
    }

    #[test]
    fn two_providers_collide() {
        assert_eq!(
            select("a c").unwrap_err().message(),
            "Symbol one is provided by all of the following features: a c"
        );
    }
}
