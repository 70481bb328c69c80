//! A plan's steps as a drawing. Time runs from left to right, and each arrow says why.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, Point, RankDir};
use maud::{Markup, html};
use petgraph::algo::has_path_connecting;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::engine::{Operation, Plan, Rule, StepIndex};
use crate::render::{Label, Order, Printable};

/// More would be a tangle, and slow to lay out.
const MAX_BOXES: usize = 40;
const MAX_ARROWS: usize = 80;
/// Past this many arrows, those that others imply are left out.
const FEW_ARROWS: usize = 12;
/// The most steps that are drawn before, and after, the step in focus.
const MAX_NEIGHBOURS: usize = 8;

/// The width of a letter in pixels, for the style sheet's 11-pixel monospace.
const LETTER: f64 = 6.7;
const LINE: f64 = 15.0;
const PADDING: f64 = 9.0;
const LETTERS_IN_A_LINE: usize = 28;
const MAX_LINES: usize = 5;

/// How much of a plan a drawing shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    EachStep,
    /// Steps that do the same to instances of one block are one box.
    ByBlock,
    Around(StepIndex),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Arrow {
    from: usize,
    to: usize,
    rule: Rule,
}

pub struct Drawing<'a> {
    pub extent: Extent,
    pub hides_shortcuts: bool,
    plan: &'a Plan,
    /// The steps in each box.
    boxes: Vec<Vec<StepIndex>>,
    /// The arrows, each with the reason for one of the edges that it stands for.
    arrows: BTreeMap<Arrow, String>,
}

impl<'a> Drawing<'a> {
    /// As much of the plan as can be read: all of it, or else what surrounds `focus` or its first step that waits.
    pub fn of(plan: &'a Plan, focus: Option<StepIndex>) -> Self {
        let by_block = |at: StepIndex| {
            let step = &plan.steps[at];
            Some((step.operation, step.subject.block(), step.bundle.as_ref().map(|_| at)))
        };
        let focus = focus.filter(|at| *at < plan.steps.len());
        let whole = || {
            (Self::grouped(plan, Extent::EachStep, Some).if_readable())
                .or_else(|| Self::grouped(plan, Extent::ByBlock, by_block).if_readable())
        };
        let first_to_wait = || plan.steps.iter().position(|step| !step.after.is_empty()).unwrap_or_default();
        match focus {
            Some(focus) => Self::around(plan, focus),
            None => whole().unwrap_or_else(|| Self::around(plan, first_to_wait())),
        }
    }

    fn around(plan: &'a Plan, focus: StepIndex) -> Self {
        let earlier = plan.steps[focus].after.iter().map(|edge| edge.step).take(MAX_NEIGHBOURS);
        let follows = |at: &StepIndex| plan.steps[*at].after.iter().any(|edge| edge.step == focus);
        let near = Vec::from_iter(
            earlier.chain([focus]).chain((focus..plan.steps.len()).filter(follows).take(MAX_NEIGHBOURS)),
        );
        Self::grouped(plan, Extent::Around(focus), |at| near.contains(&at).then_some(at))
    }

    /// Steps with the same key share a box, and those with none are left out.
    fn grouped<Key: Eq + Hash>(plan: &'a Plan, extent: Extent, key: impl Fn(StepIndex) -> Option<Key>) -> Self {
        let mut drawing = Self { extent, hides_shortcuts: false, plan, boxes: Vec::new(), arrows: BTreeMap::new() };
        let (mut by_key, mut by_step) = (HashMap::new(), HashMap::new());
        for (at, step) in plan.steps.iter().enumerate() {
            let Some(key) = key(at) else { continue };
            let own = *by_key.entry(key).or_insert(drawing.boxes.len());
            drawing.boxes.resize_with(by_key.len(), Vec::new);
            drawing.boxes[own].push(at);
            by_step.insert(at, own);
            if by_key.len() > MAX_BOXES {
                continue;
            }
            for edge in &step.after {
                if let Some(&earlier) = by_step.get(&edge.step).filter(|earlier| **earlier != own) {
                    drawing
                        .arrows
                        .entry(Arrow { from: earlier, to: own, rule: edge.rule })
                        .or_insert_with(|| plan.reason(step, *edge));
                }
            }
        }
        drawing
    }

    fn if_readable(mut self) -> Option<Self> {
        if self.boxes.len() > MAX_BOXES {
            return None;
        }
        if self.arrows.len() > FEW_ARROWS {
            self.hide_shortcuts();
        }
        (self.arrows.len() <= MAX_ARROWS).then_some(self)
    }

    /// Removes the arrows that others imply. It goes one at a time, as boxes of several steps can form a cycle in which
    /// two arrows imply each other.
    fn hide_shortcuts(&mut self) {
        let ends = |arrow: &Arrow| (NodeIndex::new(arrow.from), NodeIndex::new(arrow.to));
        let mut rest = DiGraph::<(), ()>::from_edges(self.arrows.keys().map(ends));
        self.arrows.retain(|arrow, _| {
            let (from, to) = ends(arrow);
            rest.find_edge(from, to).and_then(|edge| rest.remove_edge(edge));
            let is_needed = !has_path_connecting(&rest, from, to, None);
            if is_needed {
                rest.add_edge(from, to, ());
            }
            self.hides_shortcuts |= !is_needed;
            is_needed
        });
    }

    pub fn to_svg(&self) -> Markup {
        let order = Order::of(self.plan);
        let texts = Vec::from_iter(self.boxes.iter().map(|steps| self.text_of(steps, order.label(steps[0]))));
        let graph = self.laid_out(&texts);
        let frames = Vec::from_iter((0..texts.len()).filter_map(|at| graph.node(&at.to_string())).map(Frame::from));
        let arrows = Vec::from_iter(self.arrows.iter().filter_map(|(Arrow { from, to, rule }, reason)| {
            Some((graph.edge(&from.to_string(), &to.to_string(), Some(caption(*rule)))?, caption(*rule), reason))
        }));
        let corners = frames.iter().map(|frame| (frame.left + frame.width, frame.top + frame.height));
        let bends = arrows.iter().flat_map(|(arrow, ..)| &arrow.points);
        // The layout's margin is around the boxes, and an arrow may pass above them all.
        let top = bends.clone().fold(0.0, |top, point| (point.y - PADDING).floor().min(top));
        let bends = bends.map(|point| (point.x, point.y + LINE));
        let (right, bottom) = corners.chain(bends).fold((0.0, 0.0), |(x, y), it| (it.0.max(x), it.1.max(y)));
        let (width, height) = ((right + PADDING).ceil(), (bottom + PADDING - top).ceil());
        html! {
            svg.graph width=(width) height=(height) viewBox=(format!("0 {top} {width} {height}"))
                aria-label="The order of the steps" {
                marker #head viewBox="0 0 10 10" refX="9" refY="5" markerWidth="7" markerHeight="7" orient="auto" {
                    path d="M0 0L10 5L0 10z" {}
                }
                @for (arrow, caption, reason) in arrows {
                    g.arrow {
                        title { (Printable(reason)) }
                        path d=(curve(&arrow.points)) marker-end="url(#head)" {}
                        text x=[arrow.x] y=[arrow.y] { (caption) }
                    }
                }
                @for ((steps, lines), frame) in self.boxes.iter().zip(&texts).zip(frames) {
                    @let step = &self.plan.steps[steps[0]];
                    a.step href={ "?step=" (steps[0]) } data-word=(step.operation.as_str())
                        aria-current=[(self.extent == Extent::Around(steps[0])).then_some("true")] {
                        title { (Printable(&step.as_awaited().to_string())) }
                        rect x=(frame.left) y=(frame.top) width=(frame.width) height=(frame.height) rx="6" {}
                        @for (at, line) in lines.iter().enumerate() {
                            text x=(frame.left + PADDING) y=(frame.top + PADDING + LINE * (at as f64 + 0.75)) { (line) }
                        }
                    }
                }
            }
        }
    }

    /// The lines of a box: the operation, and then its subject.
    fn text_of(&self, steps: &[StepIndex], label: Option<Label>) -> Vec<String> {
        let step = &self.plan.steps[steps[0]];
        let verb = if step.operation == Operation::Wait { "wait for" } else { step.operation.as_str() };
        let (operation, subject) = match (steps.len(), label) {
            (1, Some(bundle @ Label::Bundle(_))) => (format!("{verb} {bundle}"), step.as_awaited().to_string()),
            (1, Some(number)) => (format!("{number}. {verb}"), step.subject.to_string()),
            (1, None) => (verb.to_owned(), step.subject.to_string()),
            (many, _) => (format!("{verb} × {many}"), step.subject.block().to_string()),
        };
        [operation].into_iter().chain(wrapped(&Printable(&subject).to_string())).collect()
    }

    fn laid_out(&self, texts: &[Vec<String>]) -> Graph<NodeLabel, EdgeLabel> {
        let mut graph = Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: false });
        for (at, lines) in texts.iter().enumerate() {
            let letters = lines.iter().map(|line| line.chars().count()).max().unwrap_or_default();
            let [width, height] =
                [letters as f64 * LETTER, lines.len() as f64 * LINE].map(|inner| inner + 2.0 * PADDING);
            graph.set_node(at.to_string(), Some(NodeLabel { width, height, ..NodeLabel::default() }));
        }
        for Arrow { from, to, rule } in self.arrows.keys() {
            let label = EdgeLabel { width: caption(*rule).len() as f64 * 6.0, height: LINE, ..EdgeLabel::default() };
            graph.set_edge(from.to_string(), to.to_string(), Some(label), Some(caption(*rule)));
        }
        let spaced =
            LayoutOptions { nodesep: 16.0, ranksep: 36.0, marginx: PADDING, marginy: PADDING, ..Default::default() };
        dagre::layout(&mut graph, Some(LayoutOptions { rankdir: RankDir::LR, ..spaced }));
        graph
    }
}

struct Frame {
    left: f64,
    top: f64,
    width: f64,
    height: f64,
}

impl From<&NodeLabel> for Frame {
    fn from(&NodeLabel { x, y, width, height, .. }: &NodeLabel) -> Self {
        Self { left: x.unwrap_or_default() - width / 2.0, top: y.unwrap_or_default() - height / 2.0, width, height }
    }
}

/// The words on an arrow. They form a sentence between the earlier step's object and the later one's.
fn caption(rule: Rule) -> &'static str {
    match rule {
        Rule::Uses => "is used by",
        Rule::UserDeletedFirst | Rule::RemovedBeforeUpdate => "used",
        Rule::DetachedFirst => "lets go of",
        Rule::NameReleased => "frees the name of",
        Rule::CreatedFirst => "takes over from",
        Rule::DeletedFirst | Rule::AwaitedDelete | Rule::MayBeSame => "makes way for",
        Rule::MayOverwrite => "may take over from",
        Rule::Reattached => "is attached by",
    }
}

/// Breaks an address after its dots and underscores where it can. The end of a long one is kept, as it tells most.
fn wrapped(address: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in address.split_inclusive(['.', '_', '[']) {
        for piece in Vec::from_iter(word.chars()).chunks(LETTERS_IN_A_LINE) {
            match lines.last_mut().filter(|line| line.chars().count() + piece.len() <= LETTERS_IN_A_LINE) {
                Some(line) => line.extend(piece),
                None => lines.push(piece.iter().collect()),
            }
        }
    }
    if lines.len() > MAX_LINES {
        lines.splice(..=lines.len() - MAX_LINES, ["…".to_owned()]);
    }
    lines
}

/// Rounds each bend off, between the middles of its two legs.
fn curve(points: &[Point]) -> String {
    let (Some(first), Some(last)) = (points.first(), points.last()) else { return String::new() };
    let middle = |leg: &[Point]| format!("{:.1} {:.1}", leg[0].x.midpoint(leg[1].x), leg[0].y.midpoint(leg[1].y));
    let bend =
        |three: &[Point]| format!("L{}Q{:.1} {:.1} {}", middle(three), three[1].x, three[1].y, middle(&three[1..]));
    format!(
        "M{:.1} {:.1}{}L{:.1} {:.1}",
        first.x,
        first.y,
        String::from_iter(points.windows(3).map(bend)),
        last.x,
        last.y
    )
}
