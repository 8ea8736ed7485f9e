/** What nearly every tool's schema is made of. The rest of `typebox` is ten times as large. */

export {
  Any,
  Array,
  Boolean,
  Enum,
  Integer,
  Literal,
  Null,
  Number,
  Object,
  Optional,
  String,
  Union,
  Unknown,
  Unsafe,
} from "typebox";
