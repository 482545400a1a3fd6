//! Checking, when a kernel compiles, that it lays out a struct as Rust does.

use std::fmt::Write;

/// The size of a struct that Rust and a kernel share, and the offsets of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StructLayout {
    /// Its name in the kernel.
    pub name: &'static str,
    /// Its size.
    pub bytes: usize,
    /// Each field's name in the kernel, and its offset.
    pub fields: &'static [(&'static str, usize)],
}

/// The [`StructLayout`] of a Rust type that a kernel knows by a name: `layout!(Type as "Name" { a, b })`.
/// A field that has another name there is written `ours as theirs`.
#[macro_export]
macro_rules! layout {
    ($type:ty as $name:literal { $($field:ident $(as $theirs:ident)?),* $(,)? }) => {
        $crate::gpu::StructLayout {
            name: $name,
            bytes: size_of::<$type>(),
            fields: const {
                &[$(([$(stringify!($theirs),)? stringify!($field)][0], ::std::mem::offset_of!($type, $field))),*]
            },
        }
    };
}

impl StructLayout {
    /// Appends the assertions to a kernel's `text`.
    pub(super) fn assert_in(&self, text: &mut String) {
        let Self { name, bytes, fields } = self;
        let offsets =
            fields.iter().map(|(field, offset)| (format!("OFFSET_OF({name}, {field})"), offset));
        for (measure, expected) in offsets.chain([(format!("sizeof({name})"), bytes)]) {
            let _ = writeln!(
                text,
                "static_assert({measure} == {expected}, \"{measure} differs from the host's\");"
            );
        }
    }
}
