//! A small network with its flow and its cut, in SVG.

use crate::network::Network;

const COLUMN_WIDTH: f64 = 210.0;
const HEIGHT: f64 = 420.0;
const RADIUS: f64 = 30.0;
const BLUE: &str = "#1f5fa8";
const RED: &str = "#c62828";
const GREY: &str = "#999";

/// Places each node in the column of its distance from `source`.
fn layout(network: &Network, source: u32) -> (Vec<[f64; 2]>, usize) {
    let mut columns = vec![vec![source]];
    let mut rest: Vec<_> = (0..network.nodes() as u32).filter(|&node| node != source).collect();
    while !rest.is_empty() {
        let last = &columns[columns.len() - 1];
        let is_next = |&node: &u32| {
            network.lanes().iter().any(|lane| lane.head == node && last.contains(&lane.tail))
        };
        let (next, later): (Vec<_>, Vec<_>) = rest.into_iter().partition(is_next);
        // What the source cannot reach goes in the last column.
        let (column, others) = if next.is_empty() { (later, next) } else { (next, later) };
        columns.push(column);
        rest = others;
    }
    let mut places = vec![[0.0; 2]; network.nodes()];
    for (column, nodes) in columns.iter().enumerate() {
        for (row, &node) in nodes.iter().enumerate() {
            let y = (HEIGHT - 30.0) * (row as f64 + 0.5) / nodes.len() as f64;
            places[node as usize] = [50.0 + COLUMN_WIDTH * column as f64, y];
        }
    }
    (places, columns.len())
}

fn label([x, y]: [f64; 2], colour: &str, text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    format!(
        "<text x=\"{x:.0}\" y=\"{:.0}\" fill=\"{colour}\" text-anchor=\"middle\">{text}</text>\n",
        y + 4.0
    )
}

/// Draws `network`, with `flows` on its arcs and the cut of `source_side` in red.
pub fn svg(network: &Network, source: u32, flows: &[u64], source_side: &[bool]) -> String {
    let (places, columns) = layout(network, source);
    let width = 100.0 + COLUMN_WIDTH * (columns - 1) as f64;
    let heaviest = flows.iter().copied().max().unwrap_or(0).max(1) as f64;
    let (mut lines, mut labels) = (String::new(), String::new());
    for (lane, &flow) in
        network.lanes().iter().zip(flows).filter(|(lane, _)| lane.tail != lane.head)
    {
        let is_cut = source_side[lane.tail as usize] && !source_side[lane.head as usize];
        let colour = if is_cut {
            RED
        } else if flow > 0 {
            BLUE
        } else {
            GREY
        };
        let ([x, y], [to_x, to_y]) = (places[lane.tail as usize], places[lane.head as usize]);
        let (length, angle) = ((to_x - x).hypot(to_y - y), (to_y - y).atan2(to_x - x).to_degrees());
        let (thickness, tip) = (1.0 + 5.0 * flow as f64 / heaviest, length - RADIUS);
        lines += &format!(
            "<g transform=\"translate({x:.0} {y:.0}) rotate({angle:.1})\" fill=\"{colour}\">\
             <path d=\"M0 0H{:.0}\" stroke=\"{colour}\" stroke-width=\"{thickness:.1}\"/>\
             <path d=\"M{tip:.0} 0l-14 -7v14z\"/></g>\n",
            tip - 12.0
        );
        let [x, y] = [x + 0.36 * (to_x - x), y + 0.36 * (to_y - y)];
        labels += &format!(
            "<rect x=\"{:.0}\" y=\"{:.0}\" width=\"48\" height=\"16\" fill=\"white\"/>",
            x - 24.0,
            y - 8.0
        );
        labels += &label(
            [x, y],
            colour,
            &format!("{}/{}", network.amount(flow), network.amount(lane.capacity)),
        );
    }
    for (node, &[x, y]) in (0..).zip(&places) {
        let fill = if source_side[node as usize] { "#d6e6f7" } else { "#f4ead5" };
        labels += &format!(
            "<circle cx=\"{x:.0}\" cy=\"{y:.0}\" r=\"{RADIUS}\" fill=\"{fill}\" stroke=\"#333\"/>"
        );
        labels += &label([x, y], "black", &network.names().of(node));
    }
    labels += &label(
        [width / 2.0, HEIGHT - 14.0],
        "black",
        "flow/capacity; the red lanes are the minimum cut",
    );
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{HEIGHT}\" \
         font-family=\"sans-serif\" font-size=\"12\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{lines}{labels}</svg>\n"
    )
}
