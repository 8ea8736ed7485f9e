//! Settings, trust, context files, skills, templates and themes.
