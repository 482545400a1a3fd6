//! Reading SAM, and holding every record to the format's rules.

use std::collections::HashMap;

#[derive(Clone, Debug)]
pub struct Line {
    pub name: String,
    pub flag: u16,
    pub contig: String,
    pub position: i64,
    pub quality: u8,
    pub cigar: String,
    pub mate_contig: String,
    pub mate_position: i64,
    pub template: i64,
    pub bases: String,
    pub qualities: String,
    pub tags: HashMap<String, String>,
}

impl Line {
    fn parse(text: &str) -> Self {
        let fields: Vec<_> = text.split('\t').collect();
        Self {
            name: fields[0].into(),
            flag: fields[1].parse().unwrap(),
            contig: fields[2].into(),
            position: fields[3].parse().unwrap(),
            quality: fields[4].parse().unwrap(),
            cigar: fields[5].into(),
            mate_contig: fields[6].into(),
            mate_position: fields[7].parse().unwrap(),
            template: fields[8].parse().unwrap(),
            bases: fields[9].into(),
            qualities: fields[10].into(),
            tags: fields[11..].iter().map(|tag| (tag[..2].into(), tag[5..].into())).collect(),
        }
    }

    pub fn has(&self, flag: u16) -> bool {
        self.flag & flag != 0
    }

    pub fn is_mapped(&self) -> bool {
        !self.has(0x4)
    }

    pub fn tag(&self, name: &str) -> i64 {
        self.tags[name].parse().unwrap()
    }

    /// Its flag, contig, position and CIGAR.
    pub fn place(&self) -> String {
        format!("{} {} {} {}", self.flag, self.contig, self.position, self.cigar)
    }

    fn runs(&self) -> Vec<(usize, char)> {
        let parts = self.cigar.split_inclusive(char::is_alphabetic);
        parts
            .map(|part| (part[..part.len() - 1].parse().unwrap(), part.chars().last().unwrap()))
            .collect()
    }

    fn end(&self) -> i64 {
        let spans = self.runs().into_iter().filter(|(_, kind)| "MD".contains(*kind));
        self.position + spans.map(|(length, _)| length as i64).sum::<i64>()
    }

    fn check_alignment(&self, contig: &[u8]) {
        let kinds: String = self.runs().iter().map(|(_, kind)| kind).collect();
        let aligned = kinds.trim_matches(['S', 'H']);
        assert!(
            aligned.starts_with('M') && aligned.ends_with('M') && !aligned.contains('S'),
            "{self:?}"
        );
        assert!(kinds.as_bytes().windows(2).all(|two| two[0] != two[1]), "{self:?}");
        let (mut row, mut column) = (0, self.position as usize - 1);
        let (mut edits, mut matches, mut differences) = (0, 0, String::new());
        for (length, kind) in self.runs().into_iter().filter(|run| run.1 != 'H') {
            for step in 0..length {
                let is_same = kind == 'M'
                    && self.bases.as_bytes()[row] == contig[column]
                    && b"ACGT".contains(&contig[column]);
                if kind == 'D' && step > 0 {
                    differences.push(contig[column].into());
                } else if "MD".contains(kind) && !is_same {
                    let mark = if kind == 'D' { "^" } else { "" };
                    differences += &format!(
                        "{}{mark}{}",
                        std::mem::take(&mut matches),
                        char::from(contig[column])
                    );
                }
                matches += usize::from(is_same);
                edits += i64::from(kind != 'S' && !is_same);
                row += usize::from(kind != 'D');
                column += usize::from("MD".contains(kind));
            }
        }
        assert_eq!((row, edits), (self.bases.len(), self.tag("NM")), "{self:?}");
        assert_eq!(self.tags["MD"], format!("{differences}{matches}"), "{self:?}");
    }

    fn check_against_mate(&self, mate: &Self) {
        assert_eq!(
            (&self.name, self.has(0x2), self.has(0x40)),
            (&mate.name, mate.has(0x2), mate.has(0x80))
        );
        assert_eq!((self.has(0x8), self.has(0x20)), (mate.has(0x4), mate.has(0x10)), "{self:?}");
        let is_beside = self.contig == mate.contig && self.contig != "*";
        assert_eq!(self.mate_contig, if is_beside { "=" } else { &mate.contig }, "{self:?}");
        assert_eq!(
            (self.mate_position, self.template),
            (mate.position, -mate.template),
            "{self:?}"
        );
        assert_eq!(self.tags.get("MC"), mate.is_mapped().then_some(&mate.cigar), "{self:?}");
        if !self.is_mapped() {
            assert_eq!(
                (&self.contig, self.position, self.has(0x2)),
                (&mate.contig, mate.position, false)
            );
        }
        let is_measured = is_beside && self.is_mapped() && mate.is_mapped();
        let span = || self.end().max(mate.end()) - self.position.min(mate.position);
        assert_eq!(self.template.abs(), if is_measured { span() } else { 0 }, "{self:?}");
        assert!(self.position >= mate.position || self.template >= 0, "{self:?}");
    }
}

/// The records of `sam`.
pub fn parse(sam: &str) -> Vec<Line> {
    sam.lines().skip_while(|line| line.starts_with('@')).map(Line::parse).collect()
}

/// The same where reads have several. Each with bases must be right for the `fasta` reference, and
/// the parts of a read must name each other.
pub fn parse_split(sam: &str, fasta: &str) -> Vec<Line> {
    let (lines, contigs) = (parse(sam), contigs_of(fasta));
    let is_part = |line: &&Line| line.is_mapped() && line.bases != "*";
    for read in lines.chunk_by(|a, b| a.name == b.name && a.flag & 0xc0 == b.flag & 0xc0) {
        assert!(read.iter().enumerate().all(|(number, line)| line.has(0x900) == (number > 0)));
        let entry = |line: &Line| {
            let Line { contig, position, quality, .. } = line;
            let (strand, cigar) =
                (if line.has(0x10) { '-' } else { '+' }, line.cigar.replace('H', "S"));
            format!("{contig},{position},{strand},{cigar},{quality},{};", line.tag("NM"))
        };
        for own in read.iter().filter(is_part) {
            own.check_alignment(
                contigs.iter().find(|(name, _)| *name == own.contig).unwrap().1.as_bytes(),
            );
            assert!(own.qualities.len() == own.bases.len() || own.qualities == "*");
            let others: String = read
                .iter()
                .filter(is_part)
                .filter(|&other| !std::ptr::eq(other, own))
                .map(entry)
                .collect();
            assert_eq!(own.tags.get("SA").cloned().unwrap_or_default(), others);
        }
    }
    lines
}

fn contigs_of(fasta: &str) -> Vec<(String, String)> {
    let contig = |record: &str| {
        let (header, bases) = record.split_once('\n').unwrap();
        (header.split(' ').next().unwrap().to_owned(), bases.replace('\n', "").to_uppercase())
    };
    fasta.split('>').skip(1).map(contig).collect()
}

/// The records of `sam`, which must be right for the `fasta` reference.
pub fn parse_checked(sam: &str, fasta: &str) -> Vec<Line> {
    let contigs = contigs_of(fasta);
    let names: String = contigs
        .iter()
        .map(|(name, bases)| format!("@SQ\tSN:{name}\tLN:{}\n", bases.len()))
        .collect();
    assert!(sam.starts_with(&format!("@HD\tVN:1.6\tSO:unsorted\n{names}@")));

    let lines = parse(sam);
    for (number, line) in lines.iter().enumerate() {
        assert!(line.quality <= 60 && line.flag < 0x100, "{line:?}");
        assert!(line.qualities == "*" || line.qualities.len() == line.bases.len(), "{line:?}");
        if line.is_mapped() {
            line.check_alignment(
                contigs.iter().find(|(name, _)| *name == line.contig).unwrap().1.as_bytes(),
            );
        } else {
            assert_eq!((line.quality, &*line.cigar, line.has(0x10)), (0, "*", false), "{line:?}");
        }
        if line.has(0x1) {
            assert_eq!(line.has(0x40), number % 2 == 0);
            line.check_against_mate(&lines[number ^ 1]);
        } else {
            assert_eq!((&*line.mate_contig, line.mate_position, line.template), ("*", 0, 0));
            assert_eq!(
                (line.contig != "*", line.position > 0),
                (line.is_mapped(), line.is_mapped())
            );
        }
    }
    lines
}
