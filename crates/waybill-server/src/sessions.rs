//! Signing in to the console: a user's token earns a one-time code, and the code earns a session.
//!
//! Both stand for that token, so they end when a reload takes it away. Neither outlives the process.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use crate::api::SignInCode;

const CODE_LIFE: Duration = Duration::from_secs(5 * 60);
const SESSION_LIFE: Duration = Duration::from_secs(12 * 60 * 60);
/// One more ends the same user's oldest.
const PASSES_PER_USER: usize = 64;

#[derive(Default)]
pub(crate) struct Sessions {
    codes: Mutex<Passes>,
    sessions: Mutex<Passes>,
}

#[derive(Default)]
struct Passes(VecDeque<Pass>);

struct Pass {
    secret: String,
    token: String,
    ends: Instant,
}

impl Sessions {
    /// A code that signs one browser in as the token's user.
    pub fn invite(&self, token: &str) -> SignInCode {
        let code = self.codes.lock().issue(token.into(), CODE_LIFE);
        SignInCode { code, expires_in: CODE_LIFE.as_secs() }
    }

    /// The new session's own token.
    pub fn redeem(&self, code: &str) -> Option<String> {
        let Pass { token, .. } = self.codes.lock().take(code)?;
        Some(self.sessions.lock().issue(token, SESSION_LIFE))
    }

    /// The user's token that a session stands for.
    pub fn token_behind(&self, session: &str) -> Option<String> {
        let sessions = self.sessions.lock();
        sessions.position(session).map(|index| sessions.0[index].token.clone())
    }

    pub fn end(&self, session: &str) {
        self.sessions.lock().take(session);
    }
}

impl Passes {
    fn issue(&mut self, token: String, life: Duration) -> String {
        let now = Instant::now();
        self.0.retain(|pass| pass.ends > now);
        let mut own = (0..self.0.len()).filter(|&index| self.0[index].token == token);
        if let Some(oldest) = own.next().filter(|_| 1 + own.count() >= PASSES_PER_USER) {
            self.0.remove(oldest);
        }
        let mut random = [0; 24];
        getrandom::fill(&mut random).expect("the system gives random bytes");
        let secret = URL_SAFE_NO_PAD.encode(random);
        self.0.push_back(Pass { secret: secret.clone(), token, ends: now + life });
        secret
    }

    fn position(&self, secret: &str) -> Option<usize> {
        let is_it = |pass: &Pass| pass.secret.as_bytes().ct_eq(secret.as_bytes()).into();
        self.0.iter().position(is_it).filter(|&index| self.0[index].ends > Instant::now())
    }

    fn take(&mut self, secret: &str) -> Option<Pass> {
        self.0.remove(self.position(secret)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_that_has_run_out_opens_nothing() {
        let mut passes = Passes::default();
        let secret = passes.issue("anna's".into(), Duration::ZERO);
        assert!(passes.take(&secret).is_none());
    }

    #[test]
    fn a_user_who_asks_for_many_codes_crowds_out_only_their_own() {
        let sessions = Sessions::default();
        let (annas, first) = (sessions.invite("anna's").code, sessions.invite("ben's").code);
        let later: Vec<_> = (0..PASSES_PER_USER).map(|_| sessions.invite("ben's").code).collect();
        assert!(sessions.redeem(&first).is_none());
        assert!(sessions.redeem(&later[0]).is_some() && sessions.redeem(&annas).is_some());
    }
}
