//! Scripts as users write them, played against a fake transaction.

mod context;
mod isolation;
mod limits;
mod loading;
mod playing;
mod stage;
mod steps;
