//! MindRail plan files, and the commands that apply them.
