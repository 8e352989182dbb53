//! Reads and writes protocol buffers by field number, without a schema and without braze's own code.

fn varint(bytes: &mut &[u8]) -> u64 {
    let length = bytes.iter().position(|byte| *byte < 0x80).expect("a number is cut short") + 1;
    let (digits, rest) = bytes.split_at(length);
    *bytes = rest;
    digits.iter().rev().fold(0, |number, digit| number << 7 | u64::from(digit & 0x7f))
}

fn delimited<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let length = varint(bytes) as usize;
    bytes.split_off(..length).expect("a field is cut short")
}

fn as_varint(number: u64) -> Vec<u8> {
    match u8::try_from(number) {
        Ok(last @ ..0x80) => vec![last],
        _ => [vec![number as u8 | 0x80], as_varint(number >> 7)].concat(),
    }
}

pub fn number_field(number: u64, value: u64) -> Vec<u8> {
    [as_varint(number << 3), as_varint(value)].concat()
}

pub fn bytes_field(number: u64, bytes: &[u8]) -> Vec<u8> {
    [as_varint(number << 3 | 2), as_varint(bytes.len() as u64), bytes.to_vec()].concat()
}

#[derive(Clone, Copy)]
pub struct Wire<'a>(pub &'a [u8]);

impl<'a> Wire<'a> {
    /// Messages that each follow their length.
    pub fn stream(mut bytes: &'a [u8]) -> Vec<Self> {
        std::iter::from_fn(|| (!bytes.is_empty()).then(|| Self(delimited(&mut bytes)))).collect()
    }

    /// Each field's number, with its value if that is a number and else with its bytes.
    pub fn fields(self) -> Vec<(u64, u64, Self)> {
        let (mut rest, mut fields) = (self.0, Vec::new());
        while !rest.is_empty() {
            let tag = varint(&mut rest);
            fields.push(match tag & 7 {
                0 => (tag >> 3, varint(&mut rest), Self(&[])),
                2 => (tag >> 3, 0, Self(delimited(&mut rest))),
                other => panic!("no field has the wire type {other}"),
            });
        }
        fields
    }

    pub fn all(self, number: u64) -> Vec<Self> {
        self.fields().into_iter().filter(|field| field.0 == number).map(|field| field.2).collect()
    }

    /// Empty if the field is missing.
    pub fn get(self, number: u64) -> Self {
        self.all(number).pop().unwrap_or(Self(&[]))
    }

    pub fn number(self, number: u64) -> u64 {
        self.fields().into_iter().find(|field| field.0 == number).map_or(0, |field| field.1)
    }

    pub fn text(self) -> &'a str {
        std::str::from_utf8(self.0).unwrap()
    }
}
