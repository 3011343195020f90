//! Versioned files. These are macros because a function's bounds would name
//! serde, which would be a second dependency.

/// No file is larger than this, in bytes.
pub const LIMIT: u64 = 1 << 33;

macro_rules! save {
    ($value:expr, $path:expr) => {
        (|| -> crate::Result<()> {
            let mut file = std::io::BufWriter::new(std::fs::File::create($path)?);
            tfhe::safe_serialization::safe_serialize($value, &mut file, crate::files::LIMIT)?;
            Ok(std::io::Write::flush(&mut file)?)
        })()
    };
}

/// Loads a file. Given a parameter set, it applies the conformance check.
macro_rules! load {
    ($path:expr) => {
        load!(safe_deserialize, $path,)
    };
    ($path:expr => $set:expr) => {
        load!(safe_deserialize_conformant, $path, &$set.into())
    };
    ($read:ident, $path:expr, $($conformance:expr)?) => {
        std::fs::File::open($path)
            .map_err(|error| error.to_string())
            .and_then(|file| {
                let file = std::io::BufReader::new(file);
                tfhe::safe_serialization::$read(file, crate::files::LIMIT, $($conformance)?)
            })
            .map_err(|error| Box::<dyn std::error::Error>::from(format!("{}: {error}", $path)))
    };
}
