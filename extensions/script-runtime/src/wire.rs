//! Converts between JavaScript values and the contract's types, by way of serde.
//!
//! A record is an object with snake_case keys, an enum is the name of its case, a variant is
//! `{Case: value}`, `none` is `undefined`, and a [`serde_bytes::ByteBuf`] is a `Uint8Array`. The
//! intermediate form is CBOR's, since JSON's has no bytes.

pub use ciborium::Value as Wire;
use rquickjs::function::This;
use rquickjs::{Array, Ctx, Function, IntoJs, Object, Result, Type, TypedArray, Value};
use serde::Serialize;

/// The largest magnitude up to which a JavaScript number holds every integer.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

pub fn encode(value: &impl Serialize) -> Wire {
    Wire::serialized(value).expect("the contract's types are plain data")
}

pub fn from_js(value: &Value<'_>) -> Result<Wire> {
    if let Some(text) = value.as_string() {
        return text.to_string().or_else(|_| well_formed(value)).map(Wire::Text);
    }
    if let Some(number) = value.as_number() {
        let is_integer = number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER;
        return Ok(if is_integer { Wire::from(number as i64) } else { Wire::Float(number) });
    }
    if let Some(items) = value.as_array() {
        return items.iter().map(|item| from_js(&item?)).collect::<Result<_>>().map(Wire::Array);
    }
    let Some(object) = value.as_object().filter(|_| value.type_of() == Type::Object) else {
        return Ok(value.as_bool().map_or(Wire::Null, Wire::Bool));
    };
    if let Some(bytes) = object.as_typed_array::<u8>() {
        // SAFETY: no JavaScript runs, and so nothing can resize the array, before the copy is made.
        return Ok(Wire::Bytes(unsafe { bytes.as_bytes() }.unwrap_or_default().to_vec()));
    }
    let fields = object.props::<String, Value>().map(|field| {
        let (key, value) = field?;
        Ok((Wire::Text(key), from_js(&value)?))
    });
    fields.collect::<Result<_>>().map(Wire::Map)
}

/// Replaces half of a surrogate pair, which a script gets by slicing text.
fn well_formed(text: &Value<'_>) -> Result<String> {
    let prototype: Object = text.ctx().globals().get::<_, Object>("String")?.get("prototype")?;
    prototype.get::<_, Function>("toWellFormed")?.call((This(text.clone()),))
}

pub fn to_js<'js>(ctx: &Ctx<'js>, wire: Wire) -> Result<Value<'js>> {
    match wire {
        Wire::Text(text) => text.into_js(ctx),
        Wire::Bool(truth) => truth.into_js(ctx),
        Wire::Integer(number) => (i128::from(number) as f64).into_js(ctx),
        Wire::Float(number) => number.into_js(ctx),
        Wire::Bytes(bytes) => TypedArray::<u8>::new_copy(ctx.clone(), bytes)?.into_js(ctx),
        Wire::Array(items) => {
            let array = Array::new(ctx.clone())?;
            for (index, item) in items.into_iter().enumerate() {
                array.set(index, to_js(ctx, item)?)?;
            }
            array.into_js(ctx)
        }
        Wire::Map(fields) => {
            let object = Object::new(ctx.clone())?;
            for (key, value) in fields {
                object.set(key.as_text().unwrap_or_default(), to_js(ctx, value)?)?;
            }
            object.into_js(ctx)
        }
        _ => Ok(Value::new_undefined(ctx.clone())),
    }
}
