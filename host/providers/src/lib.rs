//! A codec per wire API, the model catalogue and credentials.
