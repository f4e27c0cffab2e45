//! Random HVX kernels in C, with loops, joins, calls, selects and pairs, and enough live values to
//! make the register allocator spill.

use fastrand::Rng;

pub const PRELUDE: &str = "\
typedef int V __attribute__((vector_size(128)));
typedef int W __attribute__((vector_size(256)));
#define B(name) __builtin_HEXAGON_V6_##name##_128B
void external(void);
";

struct Kernel {
    random: Rng,
    version: &'static str,
    /// How many variables hold qf32, qf16 and pairs of qf32.
    counts: [usize; 3],
    text: String,
    outputs: usize,
}

impl Kernel {
    fn variable(&mut self, kind: usize) -> String {
        format!("{}{}", ["s", "h", "p"][kind], self.random.usize(..self.counts[kind]))
    }

    fn input(&mut self) -> String {
        format!("in[{}]", self.random.usize(..64))
    }

    fn output(&mut self, value: &str) -> String {
        self.outputs += 1;
        format!("out[{}] = {value};", self.outputs)
    }

    fn statement(&mut self) -> String {
        let kind = self.random.usize(..2);
        let (q, i) = [("qf32", "sf"), ("qf16", "hf")][kind];
        let [d, a, b] = [(); 3].map(|()| self.variable(kind));
        let [single, second, half, pair, other] = [0, 0, 1, 2, 2].map(|kind| self.variable(kind));
        let (input, test) = (self.input(), self.random.usize(..8));
        match self.random.u8(..20) {
            0 | 1 => format!("{d} = B(vadd_{q})({a}, {b});"),
            2 | 3 => format!("{d} = B(vsub_{q})({a}, {b});"),
            4 | 5 => format!("{d} = B(vmpy_{q})({a}, {b});"),
            6 => format!("{d} = B(vadd_{q}_mix)({a}, {input});"),
            7 => format!("{d} = B(vsub_{q}_mix)({a}, {input});"),
            8 => format!("{d} = {a};"),
            9 => format!("{d} = tests[{test}] ? {a} : {b};"),
            10 => format!("{pair} = B(vcombine)({single}, {second});"),
            11 => format!("{single} = B({})({pair});", ["lo", "hi"][kind]),
            12 => format!("{pair} = B(vmpy_qf32_qf16)({half}, h0);"),
            13 => format!("{pair} = tests[{test}] ? {other} : p0;"),
            14 => self.output(&format!("B(vconv_hf_qf32)({pair})")),
            15 => format!("{half} = B(vmpy_rt_qf16)({half}, count);"),
            16 => format!("{d} = B(vror)({a}, 64);"),
            17 if self.version == "v81" => {
                format!("{single} = B(vneg_qf32_qf32)({second}); {half} = B(vabs_qf16_qf16)(h0);")
            }
            _ => self.output(&format!("B(vconv_{i}_{q})({a})")),
        }
    }

    fn region(&mut self, depth: u8) {
        for _ in 0..self.random.usize(2..12) {
            let test = self.random.usize(..8);
            match self.random.u8(..30) {
                0 => self.text += "external();\n",
                1 | 2 if depth < 2 => self.nested(
                    "_Pragma(\"nounroll\") for (int i = 0; i < count; i++, in += 64)",
                    depth,
                ),
                3 | 4 if depth < 2 => {
                    self.nested(&format!("if (tests[{test}])"), depth);
                    if self.random.bool() {
                        self.nested("else", depth);
                    }
                }
                _ => {
                    let statement = self.statement();
                    self.text.extend([&statement, "\n"]);
                }
            }
        }
    }

    fn nested(&mut self, head: &str, depth: u8) {
        self.text.extend([head, " {\n"]);
        self.region(depth + 1);
        self.text += "}\n";
    }
}

pub fn kernel(seed: u64, version: &'static str) -> String {
    let mut random = Rng::with_seed(seed);
    let counts = [random.usize(2..24), random.usize(2..16), random.usize(1..8)];
    let text = format!("void k{seed}(const V *in, V *out, const int *tests, int count) {{\n");
    let mut kernel = Kernel { random, version, counts, text, outputs: 0 };
    let kinds = [
        ("V s", "vmpy_qf32_sf", "vconv_sf_qf32"),
        ("V h", "vadd_hf", "vconv_hf_qf16"),
        ("W p", "vmpy_qf32_hf", "vconv_hf_qf32"),
    ];
    let variables = || {
        kinds
            .into_iter()
            .zip(counts)
            .flat_map(|(kind, count)| (0..count).map(move |number| (kind, number)))
    };
    for ((declaration, start, _), number) in variables() {
        let value = match kernel.random.u8(..10) {
            0 if declaration.starts_with('V') => "B(vd0)()".to_owned(),
            1 if declaration.starts_with('V') => "B(lvsplatw)(0)".to_owned(),
            _ => format!("B({start})({}, {})", kernel.input(), kernel.input()),
        };
        kernel.text += &format!("{declaration}{number} = {value};\n");
    }
    kernel.region(0);
    kernel.region(0);
    for ((declaration, _, finish), number) in variables() {
        let statement = kernel.output(&format!("B({finish})({}{number})", &declaration[2..]));
        kernel.text.extend([&statement, "\n"]);
    }
    kernel.text + "}\n"
}
