//! Logs as the DAG combiner prints them, made up round by round.

/// How a log is printed.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// `-debug` prints each node as it is made, and `-debug-only=dagcombine` does not.
    pub shows_creation: bool,
    pub ids: Ids,
}

#[derive(Clone, Copy, Debug)]
pub enum Ids {
    /// From this one up, in 16 bits, as in LLVM.
    Counted(u16),
    Unbounded,
    Addresses,
}

pub struct Log {
    pub text: String,
    style: Style,
    made: u64,
}

/// Its id and its line.
#[derive(Clone)]
pub struct Node(pub String, String);

impl Log {
    pub fn new(style: Style) -> Log {
        Log { text: String::new(), style, made: 0 }
    }

    /// A node that the DAG had from the start, and that the log has not printed.
    pub fn old(&mut self, operation: &str) -> Node {
        self.made += 1;
        let id = match self.style.ids {
            Ids::Counted(first) => format!("t{}", (u64::from(first) + self.made) % (1 << 16)),
            Ids::Unbounded => format!("t{}", self.made),
            Ids::Addresses => format!("{:#x}", self.made.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20),
        };
        Node(id.clone(), format!("{id}: f32 = {operation}"))
    }

    pub fn create(&mut self, operation: &str) -> Node {
        let node = self.old(operation);
        if self.style.shows_creation {
            self.text += &format!("Creating new node: {}\n", node.1);
        }
        node
    }

    pub fn visit(&mut self, node: &Node) {
        self.text += &format!("\nCombining: {}\n", node.1);
    }

    pub fn replace(&mut self, operation: &str) -> Node {
        let node = self.create(operation);
        self.text += &format!(" ... into: {}\n", node.1);
        node
    }
}

pub const RING: [&str; 6] = ["fadd", "fsub", "fmul", "fdiv", "fminnum", "fmaxnum"];

/// A node that turns into each of the first `steps` operators of the ring in turn.
pub struct Ring {
    pub log: Log,
    operands: String,
    node: Node,
    steps: usize,
}

impl Ring {
    pub fn new(style: Style, steps: usize) -> Ring {
        let mut log = Log::new(style);
        let operands = format!("{}, {}", log.old("load").0, log.old("load").0);
        let node = log.old(&format!("{} {operands}", RING[0]));
        Ring { log, operands, node, steps }
    }

    pub fn round(&mut self) {
        for step in 1..=self.steps {
            self.log.visit(&self.node);
            self.node = self.log.replace(&format!("{} {}", RING[step % self.steps], self.operands));
            let user = Node("t0".to_owned(), format!("t0: ch = store {}", self.node.0));
            self.log.visit(&user);
        }
    }
}

pub fn ring(style: Style, steps: usize, rounds: usize) -> String {
    let mut ring = Ring::new(style, steps);
    (0..rounds).for_each(|_| ring.round());
    ring.log.text
}

/// `(fabs x)` becomes `(fabs (fsqrt x))`, for ever.
pub fn growing(style: Style, rounds: usize) -> String {
    let mut log = Log::new(style);
    let mut inner = log.old("load");
    let mut root = log.old(&format!("fabs {}", inner.0));
    for _ in 0..rounds {
        log.visit(&root);
        inner = log.create(&format!("fsqrt {}", inner.0));
        root = log.replace(&format!("fabs {}", inner.0));
        log.visit(&inner);
    }
    log.text
}

/// A negation sinks through a chain of products, one at each step.
pub fn sinking(style: Style, length: usize) -> String {
    let mut log = Log::new(style);
    let factor = log.old("load");
    let mut chain = vec![log.old("load")];
    for below in 0..length {
        chain.push(log.old(&format!("fmul {}, {}", chain[below].0, factor.0)));
    }
    let mut negation = log.old(&format!("fneg {}", chain[length].0));
    for below in chain[..length].iter().rev() {
        log.visit(&negation);
        negation = log.create(&format!("fneg {}", below.0));
        log.replace(&format!("fmul {}, {}", negation.0, factor.0));
    }
    log.text
}

/// The same two steps on each of many unrelated nodes, in the order of their ids.
pub fn unrolled(style: Style, count: usize) -> String {
    let mut log = Log::new(style);
    for _ in 0..count {
        let operands = format!("{}, {}", log.old("load").0, log.old("load").0);
        let node = log.old(&format!("fadd {operands}"));
        log.visit(&node);
        let node = log.replace(&format!("fsub {operands}"));
        log.visit(&node);
        log.replace(&format!("fmul {operands}"));
    }
    log.text
}

/// A sum becomes a product, which is made again once more in each round than in the last, until
/// the log is cut.
pub fn lengthening(style: Style, rounds: usize) -> String {
    let mut ring = Ring::new(style, 1);
    for round in (1..=rounds).chain([1]) {
        for operator in std::iter::repeat_n("fmul", round).chain(["fadd"]) {
            ring.log.visit(&ring.node);
            ring.node = ring.log.replace(&format!("{operator} {}", ring.operands));
        }
    }
    ring.log.text
}
