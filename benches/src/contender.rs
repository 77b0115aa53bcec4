//! Who does a workload.

use crate::{Outcome, Params};

/// How a contender's figures are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Ours, to which the targets apply. A workload has one.
    Subject,
    /// A rival: ratios are to the best of these.
    Peer,
    /// Shown beside the others, and compared only by a target that names it.
    Reference,
}

/// Something that must be installed. Without it the contender is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    /// The Go toolchain, with which `go/` is built.
    Go,
    /// A JDK, with which this class in `java/` is built.
    Java(&'static str),
    /// A program on the `PATH`.
    Program(&'static str),
    /// A service whose address is in this environment variable.
    Variable(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Code {
    Rust(fn(Params) -> Outcome),
    Go,
    Java(&'static str),
}

/// One implementation of a workload.
#[derive(Clone, Debug)]
pub struct Contender {
    pub(crate) name: &'static str,
    pub(crate) role: Role,
    pub(crate) code: Code,
    pub(crate) needs: Vec<Need>,
    pub(crate) on_request: bool,
    pub(crate) applies: fn(Params) -> bool,
}

impl Contender {
    fn new(name: &'static str, role: Role, code: Code) -> Self {
        Self {
            name,
            role,
            code,
            needs: Vec::new(),
            on_request: false,
            applies: |_| true,
        }
    }

    /// Our implementation. See [`Role::Subject`].
    pub fn subject(name: &'static str, run: fn(Params) -> Outcome) -> Self {
        Self::new(name, Role::Subject, Code::Rust(run))
    }

    /// A rival in Rust. See [`Role::Peer`].
    pub fn peer(name: &'static str, run: fn(Params) -> Outcome) -> Self {
        Self::new(name, Role::Peer, Code::Rust(run))
    }

    /// A floor or a variant. See [`Role::Reference`].
    pub fn reference(name: &'static str, run: fn(Params) -> Outcome) -> Self {
        Self::new(name, Role::Reference, Code::Rust(run))
    }

    /// The twin that `go/` registers under the workload's name.
    pub fn go() -> Self {
        Self::new("go", Role::Peer, Code::Go).needs(Need::Go)
    }

    /// The twin in `java/<class>.java`.
    pub fn java(class: &'static str) -> Self {
        Self::new("java", Role::Peer, Code::Java(class)).needs(Need::Java(class))
    }

    /// Skips this contender, with a message, where `need` is missing.
    pub fn needs(mut self, need: Need) -> Self {
        self.needs.push(need);
        self
    }

    /// Runs this contender only when `--contenders` asks for it.
    pub fn on_request(mut self) -> Self {
        self.on_request = true;
        self
    }

    /// Runs this contender only at some points.
    pub fn only_when(mut self, applies: fn(Params) -> bool) -> Self {
        self.applies = applies;
        self
    }
}
