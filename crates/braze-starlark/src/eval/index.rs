//! Indexing and slicing.

use std::sync::Arc;

use braze_core::{Result, bail, error};

use crate::string_bytes::bytes_of;
use crate::{Range, Thread, Value, text};

/// `container[key]`
pub fn get(thread: &Thread, container: &Value, key: &Value) -> Result<Value> {
    if let Some(items) = container.as_slice() {
        return Ok(items[sequence_index(key, items.len())?].clone());
    }
    match container {
        Value::Dict(dict) => {
            key.check_hashable()?;
            dict.get(key).ok_or_else(|| error!("key {key} not found in dictionary"))
        }
        Value::Object(object) => object.index(thread, key),
        Value::Range(range) => Ok(Value::Int(range.at(sequence_index(key, range.len())?))),
        Value::Str(string) => {
            let bytes = bytes_of(string);
            Ok(text::from_bytes(&[bytes[sequence_index(key, bytes.len())?]]).into())
        }
        _ => bail!("type '{}' has no operator []({})", container.type_name(), key.type_name()),
    }
}

/// `container[key] = value`
pub fn set(container: &Value, key: Value, value: Value) -> Result<()> {
    match container {
        Value::Dict(dict) => dict.insert(key, value),
        Value::List(list) => {
            let index = sequence_index(&key, list.len())?;
            list.write()?[index] = value;
            Ok(())
        }
        _ => bail!("can only assign an element in a dictionary or a list, not in a '{}'", container.type_name()),
    }
}

/// The element that `index` names, counting from the end if it is negative.
pub fn sequence_index(index: &Value, length: usize) -> Result<usize> {
    if index.type_name() != "int" {
        bail!("got {} for sequence index, want int", index.type_name());
    }
    let from_start = index.as_int().map(|index| if index < 0 { index + length as i64 } else { index });
    let valid = from_start.and_then(|index| usize::try_from(index).ok()).filter(|index| *index < length);
    valid.ok_or_else(|| error!("index out of range (index is {index}, but sequence has {length} elements)"))
}

/// Like [`sequence_index`], but an index beyond either end means that end.
pub fn clamp_index(index: i64, length: usize) -> usize {
    (if index < 0 { index + length as i64 } else { index }).clamp(0, length as i64) as usize
}

/// `sequence[start:stop:step]`
pub fn slice(sequence: &Value, bounds: &[Value; 3]) -> Result<Value> {
    fn pick<T: Clone>(items: &[T], bounds: &[Value; 3]) -> Result<Vec<T>> {
        let indices = slice_indices(bounds, items.len())?;
        if indices.step == 1 {
            return Ok(items[indices.start as usize..][..indices.len()].to_vec());
        }
        Ok((0..indices.len()).map(|index| items[indices.at(index) as usize].clone()).collect())
    }
    Ok(match sequence {
        Value::List(list) => Value::list(pick(&list.read(), bounds)?),
        Value::Tuple(tuple) => Value::tuple(pick(tuple, bounds)?),
        Value::Str(string) => text::from_bytes(&pick(&bytes_of(string), bounds)?).into(),
        Value::Range(range) => {
            let Range { start, stop, step } = slice_indices(bounds, range.len())?;
            let at = |index: i64| range.start + range.step * index;
            let step = i32::try_from(range.step * step).map_err(|_| error!("the step of this range is too large"))?;
            Value::Range(Arc::new(Range { start: at(start), stop: at(stop), step: step.into() }))
        }
        _ => bail!("invalid slice operand: {}", sequence.type_name()),
    })
}

fn slice_indices([start, stop, step]: &[Value; 3], length: usize) -> Result<Range> {
    let step = i64::from(step.unpack::<Option<i32>>("slice step")?.unwrap_or(1));
    if step == 0 {
        bail!("slice step cannot be zero");
    }
    let length = length as i64;
    let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let bound = |value: &Value, what: &str, default: i64| -> Result<i64> {
        let index = value.unpack::<Option<i64>>(what)?;
        Ok(index.map_or(default, |index| if index < 0 { index + length } else { index }).clamp(low, high))
    };
    let (first, last) = if step > 0 { (low, high) } else { (high, low) };
    Ok(Range { start: bound(start, "start index", first)?, stop: bound(stop, "stop index", last)?, step })
}
