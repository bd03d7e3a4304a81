//! What another process can tell a running one, and how.
//!
//! The sender writes its orders into the mailbox, a part of the process file's first page, and then
//! changes [`control::BELL`](crate::layout::control::BELL). The next wrapped call notices, carries out
//! the orders whose numbers are after [`Header::acknowledged`](crate::layout::Header::acknowledged),
//! and stores the last number there. Reading allocates nothing, so a wrapped call may do it.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use crate::settings::parse_duration;

/// Where the mailbox is in a process file. It holds a checksum of four bytes, then lines of a number,
/// a space and an [`Order`], then a zero byte.
pub const MAILBOX: Range<usize> = 512..4096;

/// One change to what a process measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order<'a> {
    /// Start or stop tracing.
    Trace(bool),
    /// Trace for this long.
    TraceFor(Duration),
    /// Start or stop measuring.
    Measure(bool),
    /// Trace only the functions that these globs choose.
    Filter(&'a str),
    /// Do not time the functions that these globs choose.
    CountOnly(&'a str),
    /// Run the hooks of the tool with this name, or stop running them.
    Tool(&'a str, bool),
    /// Add the [`Trigger`] that this text describes.
    Trigger(&'a str),
    /// Remove all triggers.
    ClearTriggers,
}

impl<'a> Order<'a> {
    /// The reverse of `to_string`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let switch = |word| ["off", "on"].iter().position(|&it| it == word).map(|position| position == 1);
        Some(match text.split_once(' ')? {
            ("trace", word) => Self::Trace(switch(word)?),
            ("trace-for", nanoseconds) => Self::TraceFor(Duration::from_nanos(nanoseconds.parse().ok()?)),
            ("measure", word) => Self::Measure(switch(word)?),
            ("filter", globs) => Self::Filter(globs),
            ("count-only", globs) => Self::CountOnly(globs),
            ("tool", rest) => {
                rest.rsplit_once(' ').and_then(|(name, word)| Some(Self::Tool(name, switch(word)?)))?
            }
            ("trigger", text) => Self::Trigger(text),
            ("triggers", "clear") => Self::ClearTriggers,
            _ => return None,
        })
    }
}

impl fmt::Display for Order<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let switch = |on| if on { "on" } else { "off" };
        match *self {
            Self::Trace(on) => write!(f, "trace {}", switch(on)),
            Self::TraceFor(time) => write!(f, "trace-for {}", time.as_nanos()),
            Self::Measure(on) => write!(f, "measure {}", switch(on)),
            Self::Filter(globs) => write!(f, "filter {globs}"),
            Self::CountOnly(globs) => write!(f, "count-only {globs}"),
            Self::Tool(name, on) => write!(f, "tool {name} {}", switch(on)),
            Self::Trigger(text) => write!(f, "trigger {text}"),
            Self::ClearTriggers => write!(f, "triggers clear"),
        }
    }
}

/// Whether the order with this number is yet to be acknowledged. Numbers wrap around.
pub fn is_after(number: u32, acknowledged: u32) -> bool {
    number.wrapping_sub(acknowledged) as i32 > 0
}

/// The orders in a mailbox that are after `acknowledged`. A damaged or half-written one has none.
pub fn pending(mailbox: &[u8], acknowledged: u32) -> impl Iterator<Item = (u32, Order<'_>)> {
    let text = mailbox.split_first_chunk().and_then(|(sum, rest)| {
        let text = rest.split(|&byte| byte == 0).next()?;
        (u32::from_le_bytes(*sum) == checksum(text)).then(|| str::from_utf8(text).ok())?
    });
    let orders = text.unwrap_or_default().lines().filter_map(|line| {
        let (number, order) = line.split_once(' ')?;
        Some((number.parse().ok()?, Order::parse(order)?))
    });
    orders.filter(move |&(number, _)| is_after(number, acknowledged))
}

/// What to write over a mailbox to add an order to those pending, and the order's number. `None` if
/// there is no room. The order must hold no control character.
pub fn post(mailbox: &[u8], acknowledged: u32, order: Order) -> Option<(Vec<u8>, u32)> {
    let mut orders: Vec<_> = pending(mailbox, acknowledged).collect();
    let number = orders.last().map_or(acknowledged, |last| last.0).wrapping_add(1);
    orders.push((number, order));
    let text: String = orders.iter().map(|(number, order)| format!("{number} {order}\n")).collect();
    let bytes = [&checksum(text.as_bytes()).to_le_bytes(), text.as_bytes(), &[0]].concat();
    (bytes.len() <= MAILBOX.len()).then_some((bytes, number))
}

/// FNV-1a.
fn checksum(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |sum, &byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// An event that starts tracing, written like `MPI_Wait*:longer=50ms,trace=5s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trigger<'a> {
    /// The globs that choose functions and regions.
    pub names: &'a str,
    /// What one of those must do.
    pub event: TriggerEvent,
    /// How long to trace.
    pub trace: Duration,
    /// How often it may fire.
    pub times: u64,
}

/// What a [`Trigger`] waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerEvent {
    /// The start of the call with this number, counted from 1, and of each multiple.
    Call(u64),
    /// The end of a call that took longer than this.
    Longer(Duration),
}

impl<'a> Trigger<'a> {
    /// Parses one trigger, or says what is wrong with it.
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        const FORM: &str =
            "expected NAME:EVENT,trace=TIME, where EVENT is `longer=TIME`, `call=N` or `enter`";
        let positive =
            |text: &str| text.parse().ok().filter(|&it| it > 0).ok_or("expected a number from 1 up");
        // A bare 50 that was meant as milliseconds would silently never fire.
        let time = |text: &str| parse_duration(if text.ends_with(char::is_alphabetic) { text } else { "" });
        let (names, options) = text.rsplit_once(':').filter(|it| !it.0.trim().is_empty()).ok_or(FORM)?;
        let (mut event, mut trace, mut times) = (None, None, 1);
        for option in options.split(',').filter(|option| !option.trim().is_empty()) {
            let (key, value) = option.split_once('=').unwrap_or((option, ""));
            let (is, value) = (|name: &str| key.trim().eq_ignore_ascii_case(name), value.trim());
            match event {
                _ if is("trace") => trace = Some(time(value)?),
                _ if is("times") => times = positive(value)?,
                None if is("longer") => event = Some(TriggerEvent::Longer(time(value)?)),
                None if is("call") => event = Some(TriggerEvent::Call(positive(value)?)),
                None if is("enter") && value.is_empty() => event = Some(TriggerEvent::Call(1)),
                _ => return Err(FORM),
            }
        }
        Ok(Self { names: names.trim(), event: event.ok_or(FORM)?, trace: trace.ok_or(FORM)?, times })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_queue_until_they_are_acknowledged() {
        let orders = [
            Order::Trace(true),
            Order::TraceFor(Duration::from_millis(5)),
            Order::Measure(false),
            Order::Filter("MPI_*, !MPI_Test"),
            Order::CountOnly(""),
            Order::Tool("my tool", false),
            Order::Trigger("f:enter,trace=1s"),
            Order::ClearTriggers,
        ];
        let acknowledged = u32::MAX - 2;
        let mailbox =
            orders.iter().fold(Vec::new(), |mailbox, &it| post(&mailbox, acknowledged, it).unwrap().0);
        assert!(pending(&mailbox, acknowledged).map(|it| it.1).eq(orders));
        assert!(pending(&mailbox, 4).eq([(5, Order::ClearTriggers)]));
        for at in 0..mailbox.len() {
            let mut damaged = mailbox.clone();
            damaged[at] ^= 1;
            assert_eq!(pending(&damaged, acknowledged).count(), 0);
        }
        assert_eq!(post(&mailbox, acknowledged, Order::Filter(&"f".repeat(MAILBOX.len()))), None);
    }

    #[test]
    fn triggers_parse() {
        let expected = Trigger {
            names: "a::b,c",
            event: TriggerEvent::Longer(Duration::from_millis(1500)),
            trace: Duration::from_secs(120),
            times: 3,
        };
        assert_eq!(Trigger::parse(" a::b,c : Longer = 1.5 S, trace=2min, times=3,"), Ok(expected));
        for bad in [
            "f",
            ":enter,trace=1s",
            "f:enter",
            "f:call=0,trace=1s",
            "f:enter,call=2,trace=1s",
            "f:enter,trace=1",
        ] {
            assert!(Trigger::parse(bad).is_err(), "{bad}");
        }
    }
}
