//! Actions by pi's names, and the keys bound to them.

use super::Key;

macro_rules! actions {
    ($($action:ident: $id:literal, $keys:literal, $help:literal;)*) => {
        /// Something a key can do.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($action),* }

        /// Each action with its id, default keys and help, in the order of the enum.
        const ACTIONS: &[(Action, &str, &str, &str)] = &[$((Action::$action, $id, $keys, $help)),*];
    };
}

actions! {
    CursorUp: "tui.editor.cursorUp", "up", "Up a row, or back in history from the first";
    CursorDown: "tui.editor.cursorDown", "down", "Down a row, or on in history from the last";
    HistoryPrevious: "tui.editor.historyPrevious", "", "Earlier prompt";
    HistoryNext: "tui.editor.historyNext", "", "Later prompt";
    CursorLeft: "tui.editor.cursorLeft", "left ctrl+b", "Back a character";
    CursorRight: "tui.editor.cursorRight", "right ctrl+f", "On a character";
    WordLeft: "tui.editor.cursorWordLeft", "alt+left ctrl+left alt+b", "Back a word";
    WordRight: "tui.editor.cursorWordRight", "alt+right ctrl+right alt+f", "On a word";
    LineStart: "tui.editor.cursorLineStart", "home ctrl+a", "Start of the line";
    LineEnd: "tui.editor.cursorLineEnd", "end ctrl+e", "End of the line";
    JumpForward: "tui.editor.jumpForward", "ctrl+]", "On to the character typed next";
    JumpBackward: "tui.editor.jumpBackward", "ctrl+alt+]", "Back to the character typed next";
    EditorPageUp: "tui.editor.pageUp", "pageUp ctrl+pageUp", "Up a page in the editor";
    EditorPageDown: "tui.editor.pageDown", "pageDown ctrl+pageDown", "Down a page in the editor";
    DeleteBackward: "tui.editor.deleteCharBackward", "backspace shift+backspace", "Delete to the left";
    DeleteForward: "tui.editor.deleteCharForward", "delete shift+delete ctrl+d", "Delete to the right";
    CutWordBackward: "tui.editor.deleteWordBackward", "ctrl+w alt+backspace", "Cut the word before";
    CutWordForward: "tui.editor.deleteWordForward", "alt+d alt+delete", "Cut the word after";
    CutToLineStart: "tui.editor.deleteToLineStart", "ctrl+u", "Cut to the start of the line";
    CutToLineEnd: "tui.editor.deleteToLineEnd", "ctrl+k", "Cut to the end of the line";
    Yank: "tui.editor.yank", "ctrl+y", "Put back the last cut";
    YankPop: "tui.editor.yankPop", "alt+y", "Swap that for the cut before";
    Undo: "tui.editor.undo", "ctrl+-", "Undo";
    NewLine: "tui.input.newLine", "shift+enter ctrl+j", "New line";
    Submit: "tui.input.submit", "enter", "Send, or steer a run";
    Complete: "tui.input.tab", "tab", "Complete a path or command";
    CopySelection: "tui.input.copy", "ctrl+c", "Copy the selection";
    SelectUp: "tui.select.up", "up", "Row above";
    SelectDown: "tui.select.down", "down", "Row below";
    SelectPageUp: "tui.select.pageUp", "pageUp", "Page above";
    SelectPageDown: "tui.select.pageDown", "pageDown", "Page below";
    Confirm: "tui.select.confirm", "enter", "Choose";
    Cancel: "tui.select.cancel", "escape ctrl+c", "Close";
    PageUp: "tui.altScreen.pageUp", "pageUp", "Scroll up a page";
    PageDown: "tui.altScreen.pageDown", "pageDown", "Scroll down a page";
    HalfPageUp: "tui.altScreen.halfPageUp", "", "Scroll up half a page";
    HalfPageDown: "tui.altScreen.halfPageDown", "", "Scroll down half a page";
    LineUp: "tui.altScreen.lineUp", "", "Scroll up a row";
    LineDown: "tui.altScreen.lineDown", "", "Scroll down a row";
    PreviousPrompt: "tui.altScreen.previousPrompt", "ctrl+shift+up ctrl+up", "Scroll to the prompt above";
    NextPrompt: "tui.altScreen.nextPrompt", "ctrl+shift+down ctrl+down", "Scroll to the prompt below";
    Search: "tui.altScreen.search", "ctrl+shift+f alt+/", "Search the transcript";
    SearchNext: "tui.altScreen.searchNext", "enter ctrl+g", "Match above";
    SearchPrevious: "tui.altScreen.searchPrevious", "shift+enter ctrl+shift+g", "Match below";
    SearchClose: "tui.altScreen.searchClose", "escape", "End the search";
    Top: "tui.altScreen.top", "ctrl+home", "Scroll to the start";
    Bottom: "tui.altScreen.bottom", "ctrl+end", "Scroll to the end and follow";
    Interrupt: "app.interrupt", "escape", "Stop the run";
    Clear: "app.clear", "ctrl+c", "Empty the editor; twice quits";
    Exit: "app.exit", "ctrl+d", "Quit from an empty editor";
    Suspend: "app.suspend", "ctrl+z", "Suspend";
    ExternalEditor: "app.editor.external", "ctrl+g", "Write in your own editor";
    PasteClipboard: "app.clipboard.pasteImage", "ctrl+v", "Paste an image or text";
    NewSession: "app.session.new", "", "New session";
    OpenTree: "app.session.tree", "", "Session tree";
    Fork: "app.session.fork", "", "Fork the session";
    Resume: "app.session.resume", "", "Resume a session";
    SelectModel: "app.model.select", "ctrl+l", "Choose a model";
    NextModel: "app.model.cycleForward", "ctrl+p", "Next model";
    PreviousModel: "app.model.cycleBackward", "shift+ctrl+p", "Previous model";
    CycleThinking: "app.thinking.cycle", "shift+tab", "Next thinking level";
    ToggleThinking: "app.thinking.toggle", "ctrl+t", "Show or hide thinking";
    ExpandTools: "app.tools.expand", "ctrl+o", "Unfold or fold tool output";
    CopyMessage: "app.message.copy", "ctrl+x", "Copy the last reply";
    FollowUp: "app.message.followUp", "alt+enter", "Queue for after the run";
    Dequeue: "app.message.dequeue", "alt+up", "Take queued messages back";
    SessionPath: "app.session.togglePath", "ctrl+p", "paths";
    SessionSort: "app.session.toggleSort", "ctrl+s", "sort";
    SessionNamed: "app.session.toggleNamedFilter", "ctrl+n", "named only";
    SessionRename: "app.session.rename", "ctrl+r", "rename";
    SessionDelete: "app.session.delete", "ctrl+d", "delete";
    SessionDeleteIfIdle: "app.session.deleteNoninvasive", "ctrl+backspace", "delete";
    SaveModels: "app.models.save", "ctrl+s", "save as default";
    SaveThinking: "app.thinking.save", "ctrl+s", "save as default";
    EnableAll: "app.models.enableAll", "ctrl+a", "all";
    ClearAll: "app.models.clearAll", "ctrl+x", "none";
    ToggleGroup: "app.models.toggleProvider", "ctrl+p", "whole group";
    MoveUp: "app.models.reorderUp", "alt+up", "move up";
    MoveDown: "app.models.reorderDown", "alt+down", "move down";
    TreeFold: "app.tree.foldOrUp", "ctrl+left alt+left", "fold";
    TreeUnfold: "app.tree.unfoldOrDown", "ctrl+right alt+right", "unfold";
    TreeLabel: "app.tree.editLabel", "shift+l", "label";
    TreeLabelTimes: "app.tree.toggleLabelTimestamp", "shift+t", "label times";
    FilterDefault: "app.tree.filter.default", "ctrl+d", "usual entries";
    FilterNoTools: "app.tree.filter.noTools", "ctrl+t", "no tools";
    FilterUser: "app.tree.filter.userOnly", "ctrl+u", "prompts";
    FilterLabeled: "app.tree.filter.labeledOnly", "ctrl+l", "labelled";
    FilterAll: "app.tree.filter.all", "ctrl+a", "everything";
    FilterNext: "app.tree.filter.cycleForward", "ctrl+o", "filter";
    FilterPrevious: "app.tree.filter.cycleBackward", "shift+ctrl+o", "previous filter";
}

impl Action {
    /// The actions from `first` to `last`, as declared.
    pub fn range(first: Self, last: Self) -> impl Iterator<Item = Self> {
        ACTIONS[first as usize..=last as usize].iter().map(|(action, ..)| *action)
    }

    /// A word or two for a picker's last row.
    pub fn hint(self) -> &'static str {
        if self == Self::CopyMessage { "copy" } else { self.help() }
    }

    pub fn help(self) -> &'static str {
        ACTIONS[self as usize].3
    }
}

/// The keys of every action.
#[derive(Clone)]
pub struct Keymap(Vec<Vec<Key>>);

impl Default for Keymap {
    fn default() -> Self {
        Self(
            ACTIONS
                .iter()
                .map(|(_, _, keys, _)| keys.split_whitespace().filter_map(Key::parse).collect())
                .collect(),
        )
    }
}

impl Keymap {
    /// The defaults with the user's bindings in their place, and a warning for each name that is no key.
    /// Unknown ids pass without one, since extensions define their own.
    pub fn new(bindings: &[(String, Vec<String>)]) -> (Self, Vec<String>) {
        let (mut keymap, mut warnings) = (Self::default(), Vec::new());
        for (action, id, ..) in ACTIONS {
            let Some((_, names)) = bindings.iter().find(|(bound, _)| bound == id) else { continue };
            let keys: Vec<_> = names.iter().filter_map(|name| Key::parse(name)).collect();
            for name in names.iter().filter(|name| Key::parse(name).is_none()) {
                warnings.push(format!(
                    "keybindings.json: \"{name}\" for {id} is not a key. Write it like \"ctrl+shift+n\"."
                ));
            }
            // A typing error must not leave an action without any key.
            if !keys.is_empty() || names.is_empty() {
                keymap.0[*action as usize] = keys;
            }
        }
        (keymap, warnings)
    }

    /// Each action's id with the names of its keys.
    pub fn bindings(&self) -> Vec<(String, Vec<String>)> {
        let names = |action| self.keys(action).iter().map(Key::to_string).collect();
        ACTIONS.iter().map(|(action, id, ..)| (id.to_string(), names(*action))).collect()
    }

    pub fn keys(&self, action: Action) -> &[Key] {
        &self.0[action as usize]
    }

    pub fn is(&self, key: Key, action: Action) -> bool {
        self.keys(action).contains(&key)
    }

    /// The first of `actions` that `key` is bound to.
    pub fn find(&self, key: Key, actions: impl IntoIterator<Item = Action>) -> Option<Action> {
        actions.into_iter().find(|action| self.is(key, *action))
    }

    /// The name of the action's first key, for hints.
    pub fn name(&self, action: Action) -> String {
        self.keys(action).first().map_or("(no key)".into(), Key::to_string)
    }
}
