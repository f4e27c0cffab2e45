//! Patterns over names, as in a shell: `{a,b}` is either text, and `*` is any text.
//!
//! Matching tracks the set of positions in the name that the pattern so far can end at, so it
//! never backtracks. Blanks are ignored, which lets a long pattern span lines.

use smallvec::SmallVec;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NamePattern(Box<str>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadPattern {
    #[error("a `{{` in this pattern is not closed")]
    Unclosed,
    #[error("this pattern has a `{0}` outside braces")]
    Stray(char),
}

/// Bit N stands for the position after N bytes. Names too long for it match no pattern.
type Positions = u128;

impl NamePattern {
    pub fn new(text: &str) -> Result<NamePattern, BadPattern> {
        let mut depth = 0usize;
        for byte in text.bytes() {
            match byte {
                b'{' => depth += 1,
                b'}' | b',' if depth == 0 => return Err(BadPattern::Stray(byte.into())),
                b'}' => depth -= 1,
                _ => {}
            }
        }
        if depth == 0 { Ok(NamePattern(text.into())) } else { Err(BadPattern::Unclosed) }
    }

    pub fn matches(&self, name: &str) -> bool {
        // Most patterns fail at once, on the plain text that they start with.
        let plain = self.0.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if name.len() >= Positions::BITS as usize || plain.zip(name.bytes()).any(|(a, b)| a != b) {
            return false;
        }
        let mut places_of: [Positions; 256] = [0; 256];
        name.bytes().enumerate().for_each(|(at, byte)| places_of[usize::from(byte)] |= 1 << at);

        // For each open brace: where its alternatives start, and where those so far end.
        let mut groups: SmallVec<[(Positions, Positions); 4]> = SmallVec::new();
        let mut here: Positions = 1;
        for byte in self.0.bytes() {
            match (byte, groups.last_mut()) {
                (_, None) if here == 0 => return false,
                (b'{', _) => groups.push((here, 0)),
                (b',', Some((starts, ends))) => *ends |= std::mem::replace(&mut here, *starts),
                (b'}', Some(&mut (_, ends))) => {
                    here |= ends;
                    groups.pop();
                }
                (b'*', _) => here |= here.wrapping_neg(),
                _ if byte.is_ascii_whitespace() => {}
                _ => here = (here & places_of[usize::from(byte)]) << 1,
            }
        }
        here >> name.len() & 1 == 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_and_stars_match_whole_names() {
        let pattern = NamePattern::new("A{,X}_{EQ, L{T,E}}_*32").unwrap();
        for name in ["A_EQ_32", "AX_LE_F32", "A_LT_32_32"] {
            assert!(pattern.matches(name), "{name}");
        }
        for name in ["", "A_L_32", "A_EQ_32_", "BA_EQ_32", &"A".repeat(500)] {
            assert!(!pattern.matches(name), "{name}");
        }
    }

    #[test]
    fn braces_must_balance() {
        assert_eq!(NamePattern::new("A{B"), Err(BadPattern::Unclosed));
        assert_eq!(NamePattern::new("A,B"), Err(BadPattern::Stray(',')));
    }
}
