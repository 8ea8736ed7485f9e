//! The nested JSON of `get_tree`. A branch can be deeper than any stack, so nothing here recurses.

use std::{collections::HashMap, sync::Arc};

use pi_protocol::{Entry, EntryBody, json};

/// The array of root nodes, each `{entry, label?, labelTimestamp?, children}`.
pub fn encode(entries: &[Arc<Entry>]) -> String {
    let mut labels = HashMap::new();
    let mut children: HashMap<&str, Vec<&Entry>> = HashMap::new();
    let mut roots = Vec::new();
    for entry in entries {
        if let EntryBody::Label { target_id, label } = &entry.body {
            labels.insert(&**target_id, label.as_ref().map(|label| (label, &entry.timestamp)));
        }
        entry
            .parent_id
            .as_deref()
            .and_then(|parent| children.get_mut(parent))
            .unwrap_or(&mut roots)
            .push(entry);
        children.entry(&entry.id).or_default();
    }

    let mut text = String::from("[");
    let mut open = vec![roots.into_iter()];
    while let Some(siblings) = open.last_mut() {
        let Some(entry) = siblings.next() else {
            open.pop();
            text += if open.is_empty() { "]" } else { "]}" };
            continue;
        };
        text += if text.ends_with('[') { "{\"entry\":" } else { ",{\"entry\":" };
        text += &json::to_string(entry);
        if let Some(Some((label, time))) = labels.get(&*entry.id) {
            text += &format!(
                ",\"label\":{},\"labelTimestamp\":{}",
                json::to_string(label),
                json::to_string(time)
            );
        }
        text += ",\"children\":[";
        open.push(children.remove(&*entry.id).unwrap_or_default().into_iter());
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn branches_nest_and_orphans_are_roots() {
        let entry = |id, parent: Option<&str>| json!({"id": id, "parentId": parent, "timestamp": "t", "type": "label", "targetId": "b", "label": id});
        let lines =
            [entry("a", None), entry("b", Some("a")), entry("c", Some("a")), entry("d", Some("lost"))];
        let entries: Vec<Arc<Entry>> = serde_json::from_value(json!(lines)).unwrap();
        let [a, b, c, d] = lines;
        let expected = json!([
            {"entry": a, "children": [
                {"entry": b, "label": "d", "labelTimestamp": "t", "children": []},
                {"entry": c, "children": []},
            ]},
            {"entry": d, "children": []},
        ]);
        assert_eq!(serde_json::from_str::<Value>(&encode(&entries)).unwrap(), expected);
    }
}
