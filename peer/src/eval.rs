//! TFHE-rs's own answers, to compare edge values with. Operations have the
//! names that `radix-cli vectors` gives them, and a cast that of its type.

use tfhe::prelude::*;
use tfhe::{ClientKey, FheBool, FheInt32, FheInt8, FheUint10, FheUint32, FheUint64, FheUint8};

use crate::values::Text;
use crate::{keys, Result};

/// A result, which is saved and then decrypted as one or two words.
trait Reveal {
    fn reveal(&self, client: &ClientKey, file: &str) -> Result<String>;
}

macro_rules! reveal {
    ($($plain:ty => $clear:ty),*) => {$(
        impl Reveal for $plain {
            fn reveal(&self, client: &ClientKey, file: &str) -> Result<String> {
                save!(self, file)?;
                let clear: $clear = self.decrypt(client);
                Ok(clear.to_string())
            }
        }
    )*};
}
reveal!(FheBool => bool, FheUint8 => u8, FheInt8 => i8, FheUint10 => u16, FheUint32 => u32, FheInt32 => i32, FheUint64 => u64);

impl<A: Reveal, B: Reveal> Reveal for (A, B) {
    fn reveal(&self, client: &ClientKey, file: &str) -> Result<String> {
        let second = self.1.reveal(client, &format!("{file}.second"))?;
        Ok(format!("{} {second}", self.0.reveal(client, file)?))
    }
}

/// Applies `$op` to x and y. The y of a shift or a rotation is a u8.
macro_rules! apply {
    ($plain:ty, $clear:ty, $client:ident, $op:ident, $x:ident, $y:ident $(, $more:literal => $method:ident)?) => {{
        let x = &<$plain>::encrypt(<$clear>::parse($x)?, $client);
        let y = || <$clear>::parse($y).map(|y| <$plain>::encrypt(y, $client));
        let n = || u8::parse($y).map(|n| FheUint8::encrypt(n, $client));
        let result: Box<dyn Reveal> = match $op {
            "add" => Box::new(x + y()?),
            "sub" => Box::new(x - y()?),
            "mul" => Box::new(x * y()?),
            "divrem" => Box::new(x.div_rem(&y()?)),
            "neg" => Box::new(-x),
            "overflowingAdd" => Box::new(x.overflowing_add(&y()?)),
            "overflowingSub" => Box::new(x.overflowing_sub(&y()?)),
            "overflowingMul" => Box::new(x.overflowing_mul(&y()?)),
            "xor" => Box::new(x ^ y()?),
            "not" => Box::new(!x),
            "shl" => Box::new(x << &n()?),
            "shr" => Box::new(x >> &n()?),
            "rotl" => Box::new(x.rotate_left(&n()?)),
            "rotr" => Box::new(x.rotate_right(&n()?)),
            "eq" => Box::new(x.eq(&y()?)),
            "lt" => Box::new(x.lt(&y()?)),
            "ge" => Box::new(x.ge(&y()?)),
            "min" => Box::new(x.min(&y()?)),
            "max" => Box::new(x.max(&y()?)),
            "clz" => Box::new(x.leading_zeros()),
            "clo" => Box::new(x.leading_ones()),
            "ctz" => Box::new(x.trailing_zeros()),
            "cto" => Box::new(x.trailing_ones()),
            "popcount" => Box::new(x.count_ones()),
            "ilog2" => Box::new(x.ilog2()),
            "checkedIlog2" => Box::new(x.checked_ilog2()),
            "reverse" => Box::new(x.reverse_bits()),
            "u8" => Box::new(FheUint8::cast_from(x.clone())),
            "i32" => Box::new(FheInt32::cast_from(x.clone())),
            "u64" => Box::new(FheUint64::cast_from(x.clone())),
            $($more => Box::new(x.$method()),)?
            _ => return Err(format!("no operation is named {}", $op).into()),
        };
        result
    }};
}

pub fn run(dir: &str) -> Result<()> {
    let client = &keys::client(dir)?;
    keys::install_server(dir)?;
    for (i, line) in std::io::stdin().lines().enumerate() {
        let line = line?;
        let [op, name, x, y] = line.split(' ').collect::<Vec<_>>()[..] else {
            return Err(format!("{line} is not OP TYPE X Y").into());
        };
        let result = match name {
            "u8" => apply!(FheUint8, u8, client, op, x, y),
            "u10" => apply!(FheUint10, u16, client, op, x, y),
            "i8" => apply!(FheInt8, i8, client, op, x, y, "abs" => abs),
            _ => return Err(format!("eval takes u8, u10 and i8, not {name}").into()),
        };
        println!("{}", result.reveal(client, &format!("{dir}/computed.{i}"))?);
    }
    Ok(())
}
